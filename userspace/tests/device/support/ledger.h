/* SPDX-License-Identifier: MIT */
/*
 * Follows one-shot timers, keyed from 0, from arming to delivery. The test fails if one is early,
 * doubled, altered or out of tick order, and times out if one is lost.
 */
#ifndef TWHEEL_TESTS_LEDGER_H
#define TWHEEL_TESTS_LEDGER_H

#include "table.h"

struct ledger_entry {
	int64_t deadline_ns;
	uint8_t clock;
	bool outstanding;
	bool ordered; /* known not to have been due when it was armed */
};

struct ledger {
	int fd;
	struct table *table; /* or NULL, for keyed timers */
	int64_t resolution_ns;
	struct ledger_entry *entries;
	size_t capacity, added, submitted, delivered;
	int64_t last_tick_ns[CLOCK_BOOTTIME + 1];
	int64_t worst_lateness_ns; /* from a timer's tick to the return of read() */
};

struct ledger *new_ledger(int fd, size_t capacity);
struct ledger *table_ledger(struct table *table);
void free_ledger(struct ledger *ledger);

/* Timers are armed in batches, at the latest by the next of the calls below. */
void ledger_add(struct ledger *ledger, int clock, int64_t deadline_ns);
void ledger_flush(struct ledger *ledger);

/* One read(), once the queue is readable or @timeout_ns has passed. */
void ledger_read(struct ledger *ledger, int64_t timeout_ns);

/* Reads until every timer is delivered. Returns the worst lateness. */
int64_t ledger_settle(struct ledger *ledger);

#endif
