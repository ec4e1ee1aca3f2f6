/* SPDX-License-Identifier: MIT */
/*
 * A hash table of nodes that their owners embed. hsearch() cannot remove, and with tsearch() a
 * million lines for half a million keys take twheel delay about four times the CPU time.
 */
#ifndef TWHEEL_CLI_TABLE_H
#define TWHEEL_CLI_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_node {
	struct table_node *next;
	const void *name;
	size_t name_size;
	size_t hash;
};

struct table {
	struct table_node **buckets;
	size_t size, count;
	uint64_t seed;
};

void table_init(struct table *table);
void table_destroy(struct table *table);
struct table_node *table_find(const struct table *table, const void *name, size_t name_size);

/* @name must last as long as the node is in the table. */
void table_add(struct table *table, struct table_node *node, const void *name, size_t name_size);
void table_remove(struct table *table, struct table_node *node);

#endif
