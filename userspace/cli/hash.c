// SPDX-License-Identifier: MIT

#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "hash.h"

#define FIRST_SIZE 256
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static size_t hash_key(const struct hash_table *table, const unsigned char *key, size_t size)
{
	uint64_t hash = table->seed;

	while (size--) {
		hash = (hash ^ *key++) * GOLDEN_RATIO;
		hash ^= hash >> 32;
	}
	return hash;
}

static struct hash_node **bucket(const struct hash_table *table, size_t hash)
{
	return &table->buckets[hash & (table->size - 1)];
}

static void link_node(struct hash_table *table, struct hash_node *node)
{
	node->next = *bucket(table, node->hash);
	*bucket(table, node->hash) = node;
}

static void resize(struct hash_table *table, size_t size)
{
	struct hash_table old = *table;

	table->size = size;
	table->buckets = must_resize(NULL, size, sizeof(*table->buckets));
	memset(table->buckets, 0, size * sizeof(*table->buckets));
	for (size_t i = 0; i < old.size; i++) {
		for (struct hash_node *node = old.buckets[i], *next; node; node = next) {
			next = node->next;
			link_node(table, node);
		}
	}
	free(old.buckets);
}

void hash_init(struct hash_table *table)
{
	/* So that no one input collides on every run. */
	*table = (struct hash_table){ .seed = twheel_now(CLOCK_REALTIME) ^ (uintptr_t)table };
	resize(table, FIRST_SIZE);
}

void hash_destroy(struct hash_table *table)
{
	free(table->buckets);
}

struct hash_node *hash_find(const struct hash_table *table, const void *key, size_t key_size)
{
	size_t hash = hash_key(table, key, key_size);
	struct hash_node *node = *bucket(table, hash);

	while (node && (node->hash != hash || node->key_size != key_size ||
			memcmp(node->key, key, key_size) != 0))
		node = node->next;
	return node;
}

void hash_add(struct hash_table *table, struct hash_node *node, const void *key, size_t key_size)
{
	if (table->count++ == table->size)
		resize(table, table->size * 2);
	*node = (struct hash_node){ NULL, key, key_size, hash_key(table, key, key_size) };
	link_node(table, node);
}

void hash_remove(struct hash_table *table, struct hash_node *node)
{
	struct hash_node **link = bucket(table, node->hash);

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	table->count--;
}
