/* SPDX-License-Identifier: MIT */
/* A table's handle, and the programs' half of the protocol in <linux/twheel.h>. */
#ifndef TWHEEL_LIB_TABLE_H
#define TWHEEL_LIB_TABLE_H

#include <stdbool.h>
#include <twheel.h>

/* Entries are reserved this many at a time, which is no more than a page of them. */
#define TABLE_BLOCK 256U

struct twheel_table {
	struct twheel_entry *entries;
	struct twheel_table_layout layout; /* from the kernel: the header's can be overwritten */
	uint8_t *reserved; /* a flag for each block that is known to have memory */
	struct twheel_table_header *header;
	uint32_t *inbox;
	uint32_t inbox_mask;
	unsigned int cursor; /* which of each thread's inbox cursors it uses */
	struct twheel *queue;
};

/* Makes @queue a table, or asks about one, as TWHEEL_IOC_TABLE_SETUP does, and maps it. */
int twheel_table_map(struct twheel *queue, struct twheel_table_layout *layout, void **memory);

/* Tells the kernel of an entry that has been given @deadline. Returns @state, or an error. */
int twheel_table_announce(struct twheel_table *table, uint32_t entry, int64_t deadline, int state);

/* Whether the three calls below may be used on @entry. Once it has been armed, they may. */
static inline bool table_has(const struct twheel_table *table, uint32_t entry)
{
	return entry < table->layout.entries &&
	       __atomic_load_n(&table->reserved[entry / TABLE_BLOCK], __ATOMIC_RELAXED);
}

static inline int table_watch(struct twheel_table *table, uint32_t entry, struct twheel_entry *at,
			      int64_t deadline, int state)
{
	uint64_t watch = __atomic_load_n(&at->watch_ns, __ATOMIC_SEQ_CST);

	/* No watch wraps round to the latest. */
	return watch - 1 < (uint64_t)deadline ?
		       state :
		       twheel_table_announce(table, entry, deadline, state);
}

static inline int table_arm(struct twheel_table *table, uint32_t entry, int64_t deadline)
{
	struct twheel_entry *at = &table->entries[entry];

	deadline = deadline > 0 ? deadline : 1;
	return table_watch(table, entry, at, deadline,
			   __atomic_exchange_n(&at->deadline_ns, deadline, __ATOMIC_SEQ_CST) != 0);
}

static inline int table_renew(struct twheel_table *table, uint32_t entry, int64_t deadline)
{
	struct twheel_entry *at = &table->entries[entry];
	__s64 seen = __atomic_load_n(&at->deadline_ns, __ATOMIC_ACQUIRE);

	deadline = deadline > 0 ? deadline : 1;
	do {
		if (!seen)
			return TWHEEL_ABSENT;
	} while (!__atomic_compare_exchange_n(&at->deadline_ns, &seen, deadline, false,
					      __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE));
	return table_watch(table, entry, at, deadline, TWHEEL_PENDING);
}

static inline int table_cancel(struct twheel_table *table, uint32_t entry)
{
	return __atomic_exchange_n(&table->entries[entry].deadline_ns, 0, __ATOMIC_SEQ_CST) != 0;
}

#endif
