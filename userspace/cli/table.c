// SPDX-License-Identifier: MIT

#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "table.h"

#define FIRST_SIZE 256
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static size_t hash_name(const struct table *table, const unsigned char *name, size_t size)
{
	uint64_t hash = table->seed;

	while (size--) {
		hash = (hash ^ *name++) * GOLDEN_RATIO;
		hash ^= hash >> 32;
	}
	return hash;
}

static struct table_node **bucket(const struct table *table, size_t hash)
{
	return &table->buckets[hash & (table->size - 1)];
}

static void link_node(struct table *table, struct table_node *node)
{
	node->next = *bucket(table, node->hash);
	*bucket(table, node->hash) = node;
}

static void resize(struct table *table, size_t size)
{
	struct table old = *table;

	table->size = size;
	table->buckets = must_resize(NULL, size, sizeof(*table->buckets));
	memset(table->buckets, 0, size * sizeof(*table->buckets));
	for (size_t i = 0; i < old.size; i++) {
		for (struct table_node *node = old.buckets[i], *next; node; node = next) {
			next = node->next;
			link_node(table, node);
		}
	}
	free(old.buckets);
}

void table_init(struct table *table)
{
	/* So that no one input collides on every run. */
	*table = (struct table){ .seed = twheel_now(CLOCK_REALTIME) ^ (uintptr_t)table };
	resize(table, FIRST_SIZE);
}

void table_destroy(struct table *table)
{
	free(table->buckets);
}

struct table_node *table_find(const struct table *table, const void *name, size_t name_size)
{
	size_t hash = hash_name(table, name, name_size);
	struct table_node *node = *bucket(table, hash);

	while (node && (node->hash != hash || node->name_size != name_size ||
			memcmp(node->name, name, name_size) != 0))
		node = node->next;
	return node;
}

void table_add(struct table *table, struct table_node *node, const void *name, size_t name_size)
{
	if (table->count++ == table->size)
		resize(table, table->size * 2);
	*node = (struct table_node){ NULL, name, name_size, hash_name(table, name, name_size) };
	link_node(table, node);
}

void table_remove(struct table *table, struct table_node *node)
{
	struct table_node **link = bucket(table, node->hash);

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	table->count--;
}
