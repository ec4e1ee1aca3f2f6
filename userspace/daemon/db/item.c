// SPDX-License-Identifier: MIT
/* Changing items, with a journal by which the changes can be undone. */
#include "internal.h"

#include <sodium.h>
#include <stdlib.h>

struct digest db_digest(const struct db *db, struct slice id)
{
	unsigned char hash[crypto_shorthash_siphashx24_BYTES];
	struct digest digest;

	crypto_shorthash_siphashx24(hash, (const unsigned char *)id.data, id.size,
				    store_secret(db->store));
	memcpy(&digest, hash, sizeof(digest));
	return digest;
}

struct item *db_find(struct db *db, struct queue *queue, enum item_kind kind, struct slice id)
{
	struct digest digest = db_digest(db, id);

	return index_find(&db->index, queue, kind, &digest, NULL);
}

struct item *item_new(struct queue *queue, enum item_kind kind, struct digest digest)
{
	struct item *item = reallocate(NULL, sizeof(*item));

	*item = (struct item){ .queue = queue, .kind = kind, .digest = digest };
	return item;
}

void item_free(struct item *item)
{
	if (item->kind == ITEM_SCHEDULE)
		twheel_cron_free(item->cron);
	free(item);
}

void item_touch(struct db *db, struct item *item)
{
	struct change change = { item, *item };

	if (item->in_journal)
		return;
	buffer_append(&db->journal, &change, sizeof(change));
	item->in_journal = true;
}

static size_t *counter_of(struct db *db, const struct item *item)
{
	struct queue *queue = item->queue;

	if (item->kind == ITEM_KEY)
		return &db->key_count;
	if (item->kind == ITEM_SCHEDULE)
		return &queue->schedules;
	if (item->state == ITEM_LEASED)
		return &queue->leased;
	return item->state == ITEM_READY ? &queue->ready : &queue->delayed;
}

static bool is_in_heap(const struct item *item)
{
	return item->kind == ITEM_MESSAGE &&
	       (item->state == ITEM_DELAYED || item->state == ITEM_READY);
}

void item_move(struct db *db, struct item *item, enum item_state state)
{
	bool existed = item->state != ITEM_GONE, exists = state != ITEM_GONE;
	bool was_in_heap = is_in_heap(item);

	if (existed)
		--*counter_of(db, item);
	item->state = state;
	if (exists)
		++*counter_of(db, item);

	if (exists && !existed)
		index_add(&db->index, item);
	else if (existed && !exists)
		index_remove(&db->index, item);

	if (is_in_heap(item) && !was_in_heap)
		heap_add(&item->queue->heap, item);
	else if (was_in_heap && !is_in_heap(item))
		heap_remove(&item->queue->heap, item);

	if (item->queue)
		queue_note_change(db, item->queue);
}

void item_set_state(struct db *db, struct item *item, enum item_state state)
{
	item_touch(db, item);
	item_move(db, item, state);
}

int64_t message_last_moment(const struct item *message)
{
	int64_t own = message->ttl, queues = message->queue->policy.ttl;
	int64_t ttl = own && queues ? MIN(own, queues) : own + queues;

	return ttl ? add_saturating(message->due, ttl) : INT64_MAX;
}
