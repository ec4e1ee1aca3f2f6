/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_LIB_TABLE_H
#define TWHEEL_LIB_TABLE_H

#include <twheel.h>

struct twheel_table {
	struct twheel_entry *entries;
	struct twheel_table_layout
		layout; /* a private copy, since programs can overwrite the header's */
	uint8_t *reserved; /* a flag for each block that is known to have memory */
	struct twheel_table_header *header;
	uint32_t *inbox;
	uint32_t inbox_mask;
	unsigned int cursor; /* which of each thread's inbox cursors it uses */
	struct twheel *queue;
};

/* Makes @queue a table, or asks about one, as TWHEEL_IOC_TABLE_SETUP does, and maps it. */
int twheel_table_map(struct twheel *queue, struct twheel_table_layout *layout, void **memory);

#endif
