// SPDX-License-Identifier: MIT
/* The index, by linear hashing: bucket n is split from bucket n minus its highest bit. */
#include "item.h"

#include <search.h>

static size_t highest_bit(size_t value)
{
	return (size_t)1 << (63 - __builtin_clzll(value));
}

/* Returns the bits of @hash that choose its bucket: one more if that bucket has been split. */
static uint32_t mask_of(const struct index *index, uint32_t hash)
{
	size_t half = highest_bit(index->bucket_count);

	return (hash & (half - 1)) + half < index->bucket_count ? 2 * half - 1 : half - 1;
}

static struct item **bucket_of(const struct index *index, const struct item *item)
{
	uint32_t hash = item->digest.words[0];

	if (item->is_duplicate)
		hash += (item->number * 0x9e3779b97f4a7c15ULL) >> 32;
	return &index->buckets[hash & mask_of(index, hash)];
}

static void push(struct index *index, struct item *item)
{
	struct item **bucket = bucket_of(index, item);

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

static void grow(struct index *index)
{
	size_t added = index->bucket_count++;

	index->buckets = fit_array(index->buckets, &index->capacity, index->bucket_count);
	index->buckets[added] = NULL;
	if (added)
		rehash_bucket(index, added - highest_bit(added));
}

static void shrink(struct index *index)
{
	rehash_bucket(index, --index->bucket_count);
	index->buckets = fit_array(index->buckets, &index->capacity, index->bucket_count);
}

static int compare_digests(const struct digest *a, const struct digest *b)
{
	return memcmp(a, b, sizeof(*a));
}

static int compare_duplicates(const void *first, const void *second)
{
	const struct item *a = first, *b = second;
	int order = compare_digests(&a->digest, &b->digest);

	return order ? order : (a->number > b->number) - (a->number < b->number);
}

void index_add(struct index *index, struct item *item)
{
	if (++index->count > index->bucket_count)
		grow(index);
	push(index, item);
	if (item->is_duplicate && !tsearch(item, &index->duplicates, compare_duplicates))
		out_of_memory();
}

void index_remove(struct index *index, struct item *item)
{
	struct item **link = bucket_of(index, item);

	while (*link != item)
		link = &(*link)->next;
	*link = item->next;
	if (item->is_duplicate)
		tdelete(item, &index->duplicates, compare_duplicates);
	index->count--;
	while (index->bucket_count > 2 * index->count + 1)
		shrink(index);
}

static void do_not_free(void *duplicate)
{
}

void index_release(struct index *index)
{
	tdestroy(index->duplicates, do_not_free);
	for (size_t i = 0; i < index->bucket_count; i++) {
		for (struct item *item = index->buckets[i], *next; item; item = next) {
			next = item->next;
			item_free(item);
		}
	}
	free(index->buckets);
}

struct search {
	const struct digest *digest;
	int64_t after;
	struct item **found;
};

/*
 * tfind() finds only equal keys. This comparison never reports equality, so the search goes on to a
 * leaf, and on its way passes the best match, which is recorded.
 */
static int seek_duplicate(const void *key, const void *node)
{
	const struct search *search = key;
	struct item *duplicate = (struct item *)node;
	int order = compare_digests(search->digest, &duplicate->digest);

	if (order || duplicate->number <= search->after)
		return order ? order : 1;
	if (!*search->found || duplicate->number < (*search->found)->number)
		*search->found = duplicate;
	return -1;
}

struct item *index_find(const struct index *index, const struct digest *digest, int64_t after)
{
	uint32_t hash = digest->words[0];
	struct item *found = NULL;

	if (!index->count)
		return NULL;
	for (struct item *item = index->buckets[hash & mask_of(index, hash)]; item;
	     item = item->next)
		if (!compare_digests(&item->digest, digest) && item->number > after &&
		    (!found || item->number < found->number))
			found = item;
	if (index->duplicates)
		tfind(&(struct search){ digest, after, &found }, &index->duplicates,
		      seek_duplicate);
	return found;
}

/* The cursor counts with its bits reversed, an order that survives splitting and merging. */
uint32_t index_scan(const struct index *index, uint32_t cursor,
		    void (*visit)(void *context, struct item *item), void *context)
{
	uint32_t mask, bit;

	if (!index->count)
		return 0;
	mask = mask_of(index, cursor);
	cursor &= mask;
	for (struct item *item = index->buckets[cursor]; item; item = item->next)
		visit(context, item);
	for (bit = mask - mask / 2; cursor & bit; bit /= 2)
		cursor ^= bit;
	return cursor | bit;
}
