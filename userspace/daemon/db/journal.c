// SPDX-License-Identifier: MIT
/* Changing items so that the changes can be undone, and the commit that decides. */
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

static void add_timer_op(struct db *db, struct twheel_op op)
{
	buffer_append(&db->timer_ops, &op, sizeof(op));
}

/* Only creating a timer can fail, so that is done while the transaction still can. */
static void create_timers(struct db *db, const struct change *changes, size_t count)
{
	struct twheel_op op;
	int error;

	for (size_t i = 0; i < count; i++) {
		struct item *item = changes[i].item;

		item->has_timer = timer_for(item, &op);
		if (item->has_timer && !changes[i].before.has_timer)
			add_timer_op(db, op);
	}
	error = timer_flush(db);
	if (error)
		store_fail(db->store, "cannot set a timer: %s", twheel_strerror(error));
}

static void keep(struct db *db, const struct change *change)
{
	struct item *item = change->item;
	struct twheel_op op;

	if (change->before.has_timer)
		add_timer_op(db, timer_for(item, &op) ? op : twheel_op_cancel((uintptr_t)item));
	item->in_journal = false;
}

static void undo(struct db *db, const struct change *change)
{
	struct item *item = change->item;

	if (item->has_timer && !change->before.has_timer)
		add_timer_op(db, twheel_op_cancel((uintptr_t)item));
	item_move(db, item, ITEM_GONE);
	*item = change->before;
	item->state = ITEM_GONE;
	item_move(db, item, change->before.state);
}

const char *db_commit(struct db *db)
{
	const struct change *changes = (const void *)db->journal.data;
	size_t count = db->journal.size / sizeof(*changes);
	const char *failure;
	int error;

	create_timers(db, changes, count);
	queue_store_changes(db);
	failure = store_commit(db->store);
	for (size_t i = 0; i < count; i++) {
		if (failure)
			undo(db, &changes[i]);
		else
			keep(db, &changes[i]);
		if (changes[i].item->state == ITEM_GONE)
			item_free(changes[i].item);
	}
	error = timer_flush(db);
	if (error) {
		/* A timer may now name freed memory. The store is right, and a restart reads it. */
		report("cannot change a timer: %s", twheel_strerror(error));
		_Exit(1);
	}
	queue_end_transaction(db, !failure);
	buffer_clear(&db->journal);
	if (failure) {
		buffer_clear(&db->notices);
		timer_note_failure(db);
	}
	db->expiries = 0;
	return failure;
}
