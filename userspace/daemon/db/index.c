// SPDX-License-Identifier: MIT
/* Linear hashing: bucket n is split from bucket n minus its highest bit. */
#include "item.h"

#define MIN_BUCKETS 1024

static size_t highest_bit(size_t value)
{
	return (size_t)1 << (63 - __builtin_clzll(value));
}

static struct item **bucket_of(const struct index *index, const struct queue *queue,
			       const struct digest *digest)
{
	uint64_t hash = digest->words[0] + (((uintptr_t)queue * 0x9e3779b97f4a7c15ULL) >> 32);
	size_t half = highest_bit(index->bucket_count);
	size_t bucket = hash & (2 * half - 1);

	return &index->buckets[bucket < index->bucket_count ? bucket : bucket - half];
}

static void push(struct index *index, struct item *item)
{
	struct item **bucket = bucket_of(index, item->queue, &item->digest);

	item->next = *bucket;
	*bucket = item;
}

static void rehash_bucket(struct index *index, size_t bucket)
{
	struct item *item = index->buckets[bucket], *next;

	index->buckets[bucket] = NULL;
	for (; item; item = next) {
		next = item->next;
		push(index, item);
	}
}

static void set_capacity(struct index *index, size_t capacity)
{
	index->capacity = capacity;
	index->buckets = reallocate(index->buckets, capacity * sizeof(*index->buckets));
}

static void grow(struct index *index)
{
	size_t added = index->bucket_count++;

	if (added == index->capacity)
		set_capacity(index, 2 * index->capacity);
	index->buckets[added] = NULL;
	rehash_bucket(index, added - highest_bit(added));
}

static void shrink(struct index *index)
{
	rehash_bucket(index, --index->bucket_count);
	if (index->bucket_count < index->capacity / 4)
		set_capacity(index, index->capacity / 2);
}

void index_init(struct index *index)
{
	*index = (struct index){ .bucket_count = MIN_BUCKETS, .capacity = MIN_BUCKETS };
	index->buckets = allocate(MIN_BUCKETS * sizeof(*index->buckets));
}

void index_add(struct index *index, struct item *item)
{
	if (++index->count > index->bucket_count)
		grow(index);
	push(index, item);
}

void index_remove(struct index *index, struct item *item)
{
	struct item **link = bucket_of(index, item->queue, &item->digest);

	while (*link != item)
		link = &(*link)->next;
	*link = item->next;
	index->count--;
	while (index->bucket_count > MAX(MIN_BUCKETS, 2 * index->count))
		shrink(index);
}

struct item *index_find(const struct index *index, const struct queue *queue, enum item_kind kind,
			const struct digest *digest, const struct item *after)
{
	struct item *item = after ? after->next : *bucket_of(index, queue, digest);

	while (item && (item->queue != queue || item->kind != kind ||
			memcmp(&item->digest, digest, sizeof(*digest)) != 0))
		item = item->next;
	return item;
}
