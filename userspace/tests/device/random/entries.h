/* SPDX-License-Identifier: MIT */
/*
 * What a table may do, for any interleaving of its callers. It takes no lock, which would hide races.
 *
 * An entry has the same owner as the key of its number. The owner knows which deadline a call took
 * away, so an owned entry keeps a sum: each deadline is added when it is armed, and subtracted at
 * its outcome. A contested entry counts in the same way, with 1 for every deadline.
 */
#ifndef TWHEEL_TESTS_ENTRIES_H
#define TWHEEL_TESTS_ENTRIES_H

#include "model.h"

struct entries {
	struct twheel_table *table;
	int clock;
	uint32_t spacing; /* from one slot's entry to the next's */
	int64_t last_armed[MAX_KEYS]; /* its owner's; 0 after a cancel */
	atomic_uint_least64_t unanswered[MAX_KEYS];
};

/* Opens a table with a random clock and resolution. */
struct entries *entries_new(void);
void entries_free(struct entries *entries);

/* The caller must own the slot, unless that is contested. Contested deadlines must be near. */
void entries_arm(struct entries *entries, uint32_t slot, int64_t deadline_ns, bool renewal);
void entries_cancel(struct entries *entries, uint32_t slot);

/* The caller must own the slot. */
void entries_get(struct entries *entries, uint32_t slot);

void entries_read(struct entries *entries, int count, int64_t timeout_ns);

/* Once every other caller has finished: waits for the near entries, and settles all accounts. */
void entries_audit(struct entries *entries, uint32_t slots);

#endif
