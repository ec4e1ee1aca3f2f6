/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_LIB_TABLE_H
#define TWHEEL_LIB_TABLE_H

#include <stdbool.h>
#include <twheel.h>

struct twheel_table {
	struct twheel_entry *entries;
	struct twheel_table_layout layout; /* a copy, since programs can overwrite the header */
	uint8_t *reserved; /* a flag for each block that is known to have memory */
	struct twheel_table_header *header;
	uint32_t *inbox;
	uint32_t inbox_mask;
	unsigned int cursor; /* which of each thread's inbox cursors it uses */
	struct twheel *queue;
};

/* Makes @queue a table, or asks about one, as TWHEEL_IOC_TABLE_SETUP does, and maps it. */
int twheel_table_map(struct twheel *queue, struct twheel_table_layout *layout, void **memory);

/* Whether the kernel will look at @entry by @deadline, which is positive, without being told. */
static inline bool is_watched_by(const struct twheel_entry *entry, int64_t deadline)
{
	uint64_t watch = __atomic_load_n(&entry->watch_ns, __ATOMIC_SEQ_CST);

	/* A watch of 0 means never, and subtracting 1 makes it the latest time. */
	return watch - 1 < (uint64_t)deadline;
}

#endif
