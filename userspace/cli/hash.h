/* SPDX-License-Identifier: MIT */
/*
 * A hash table of nodes that their owners embed. hsearch() cannot remove, and with tsearch() a
 * million lines for half a million keys take twheel delay about four times the CPU time.
 */
#ifndef TWHEEL_CLI_HASH_H
#define TWHEEL_CLI_HASH_H

#include <stddef.h>
#include <stdint.h>

struct hash_node {
	struct hash_node *next;
	const void *key;
	size_t key_size;
	size_t hash;
};

struct hash_table {
	struct hash_node **buckets;
	size_t size, count;
	uint64_t seed;
};

void hash_init(struct hash_table *table);
void hash_destroy(struct hash_table *table);
struct hash_node *hash_find(const struct hash_table *table, const void *key, size_t key_size);

/* @key must last as long as the node is in the table. */
void hash_add(struct hash_table *table, struct hash_node *node, const void *key, size_t key_size);
void hash_remove(struct hash_table *table, struct hash_node *node);

#endif
