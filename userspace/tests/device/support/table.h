/* SPDX-License-Identifier: MIT */
/* Tables without the library: the protocol as <linux/twheel.h> gives it. */
#ifndef TWHEEL_TESTS_TABLE_H
#define TWHEEL_TESTS_TABLE_H

#include "device.h"

#define LAYOUT(...) ((struct twheel_table_layout){ .version = TWHEEL_TABLE_VERSION, __VA_ARGS__ })

struct shared_entry {
	atomic_int_least64_t deadline_ns, watch_ns;
};

struct table {
	int fd;
	struct twheel_table_layout layout;
	char *memory;
	size_t size;
	atomic_int_least64_t *look_by_ns, *overdue_ns;
	atomic_uint *next_place, *inbox;
};

/* TWHEEL_IOC_TABLE_SETUP, _RESERVE and _FLUSH. */
int make_table(int fd, int clock, uint32_t entries);
int reserve(int fd, uint32_t first, uint32_t count);
int flush(int fd, int64_t deadline_ns);

/* Maps a table that exists. */
struct table *map_table(int fd);

/* Makes the queue a table, and maps it. */
struct table *new_table(int fd, int clock, uint32_t entries);

/* A monotonic one, which does not block. */
struct table *open_table(uint32_t entries);
void close_table(struct table *table);

struct shared_entry *entry_of(const struct table *table, uint32_t number);

/* These return the deadline that they took away, or 0. */
int64_t table_arm(struct table *table, uint32_t number, int64_t deadline_ns);
int64_t table_cancel(struct table *table, uint32_t number);

/* The steps of table_arm() that follow its look at watch_ns, less the last. */
void table_post(struct table *table, uint32_t number, int64_t deadline_ns);

void table_arm_range(struct table *table, uint32_t first, uint32_t count, int64_t deadline_ns);

#endif
