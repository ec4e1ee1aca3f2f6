// SPDX-License-Identifier: MIT
/* Changing items, with a journal by which the changes can be undone. */
#include "internal.h"

#include <sodium.h>

struct digest db_digest(const struct db *db, struct slice id)
{
	unsigned char hash[crypto_shorthash_siphashx24_BYTES];
	struct digest digest;

	crypto_shorthash_siphashx24(hash, (const unsigned char *)id.data, id.size,
				    db->store->secret);
	memcpy(&digest, hash, sizeof(digest));
	return digest;
}

static struct index *index_of(struct db *db, struct queue *queue, enum item_kind kind)
{
	if (kind == ITEM_KEY)
		return &db->keys;
	return kind == ITEM_MESSAGE ? &queue->messages : &queue->schedules;
}

struct item *db_find(struct db *db, struct queue *queue, enum item_kind kind, struct slice id)
{
	struct digest digest = db_digest(db, id);

	return index_find(index_of(db, queue, kind), &digest, -1);
}

struct item *item_new(struct item *gone, struct queue *queue, enum item_kind kind,
		      struct digest digest)
{
	struct item *item = gone ?: allocate(sizeof(*item));

	*item = (struct item){
		.queue = queue,
		.kind = kind,
		.digest = digest,
		.shard = item->shard,
		.has_timer = item->has_timer,
		.in_journal = item->in_journal,
	};
	return item;
}

void item_set_size(struct item *item, struct slice name, struct slice content)
{
	item->pages = (name.size + content.size) / WORK_PAGE_SIZE;
	item->has_body = store_needs_body(name, content);
}

void item_touch(struct db *db, struct item *item)
{
	struct change change = { item, *item };

	if (item->in_journal)
		return;
	buffer_append(&db->journal, &change, sizeof(change));
	item->in_journal = true;
	db->work++;
}

static struct heap *heap_of(const struct item *item, enum item_state state)
{
	if (item->kind != ITEM_MESSAGE || state == ITEM_GONE || state == ITEM_LEASED)
		return NULL;
	return state == ITEM_DYING ? &item->queue->dying : &item->queue->heap;
}

void item_move(struct db *db, struct item *item, enum item_state state)
{
	struct heap *old_heap = heap_of(item, item->state), *new_heap = heap_of(item, state);
	bool existed = item->state != ITEM_GONE, exists = state != ITEM_GONE;

	if (old_heap && old_heap != new_heap)
		heap_remove(old_heap, item);
	if (item->queue && item->kind == ITEM_MESSAGE) {
		item->queue->counts[item->state]--;
		item->queue->counts[state]++;
	}
	item->state = state;
	if (new_heap && new_heap != old_heap)
		heap_add(new_heap, item);

	if (exists && !existed)
		index_add(index_of(db, item->queue, item->kind), item);
	else if (existed && !exists)
		index_remove(index_of(db, item->queue, item->kind), item);
	db->item_count += exists - existed;
	if (item->queue)
		queue_note_change(db, item->queue);
}

void item_set_state(struct db *db, struct item *item, enum item_state state)
{
	if (state == ITEM_GONE || item->state == ITEM_GONE)
		db->work += item->pages;
	db->freed_space |= state == ITEM_GONE;
	item_touch(db, item);
	item_move(db, item, state);
}

void item_delete(struct db *db, struct item *item)
{
	db->rows->delete_item(db->store, item->kind, item->number, item->has_body);
	item_set_state(db, item, ITEM_GONE);
}

int64_t message_last_moment(const struct item *message)
{
	bool marked = message->ttl >= TTL_START_MARK;
	int64_t start = marked ? message->ttl - TTL_START_MARK : message->due;
	int64_t own = marked ? 0 : message->ttl, of_queue = message->queue->row.ttl;
	int64_t ttl = own && of_queue ? MIN(own, of_queue) : own + of_queue;

	return ttl ? add_saturating(start, ttl) : INT64_MAX;
}
