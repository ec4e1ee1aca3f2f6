// SPDX-License-Identifier: MIT
/* The life of a message: delayed, ready, leased, and finished or dead. */
#include "internal.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

enum item_state message_waiting_state(const struct db *db, const struct item *message)
{
	return message->due <= db->now ? ITEM_READY : ITEM_DELAYED;
}

unsigned int message_death_reason(const struct item *message)
{
	const struct queue_row *row = &message->queue->row;

	if (message_is_purged(message))
		return REASON_PURGED;
	if (row->max_attempts && message->attempt >= row->max_attempts)
		return REASON_ATTEMPTS;
	return REASON_NONE;
}

static unsigned int death_reason_by_now(const struct db *db, const struct item *message)
{
	unsigned int death_reason = message_death_reason(message);

	return !death_reason && db->now > message_last_moment(message) ? REASON_EXPIRED :
									 death_reason;
}

static struct item *find_unpurged(const struct queue *queue, const struct digest *digest)
{
	return index_find(&queue->messages, digest, queue->row.purged_below - 1);
}

struct item *message_find(struct db *db, struct queue *queue, struct slice id)
{
	struct digest digest = db_digest(db, id);

	return find_unpurged(queue, &digest);
}

void message_finish(struct db *db, struct item *message)
{
	totals_count(db, message, TOTAL_FINISHED);
	item_delete(db, message);
}

/*
 * Deletes the messages with @digest, and returns their number. Sets @gone to one of their items for
 * reuse, preferring one that has a timer.
 */
static size_t erase_all(struct db *db, struct queue *queue, const struct digest *digest,
			struct item **gone)
{
	for (size_t count = 0;; count++) {
		struct item *message = find_unpurged(queue, digest);

		if (!message)
			return count;
		item_delete(db, message);
		if (!*gone || message->has_timer)
			*gone = message;
	}
}

size_t message_cancel(struct db *db, struct queue *queue, struct slice id)
{
	struct digest digest = db_digest(db, id);
	struct item *gone = NULL;

	return erase_all(db, queue, &digest, &gone);
}

static struct item *next_duplicate(const struct item *message)
{
	return message ? index_find(&message->queue->messages, &message->digest, message->number) :
			 NULL;
}

/* Checks @message, which may be NULL, and the later messages with its id. */
static bool any_was_delivered(const struct item *message)
{
	while (message && !message->was_delivered)
		message = next_duplicate(message);
	return message;
}

bool message_prevent(struct db *db, struct queue *queue, struct slice id)
{
	return !any_was_delivered(message_find(db, queue, id)) && message_cancel(db, queue, id);
}

bool message_can_cancel(struct db *db, struct queue *queue, struct slice id)
{
	struct item *duplicate = next_duplicate(message_find(db, queue, id));

	for (; duplicate && db->budget > 0; duplicate = next_duplicate(duplicate))
		db->budget -= 1 + duplicate->pages;
	return !duplicate;
}

/* It keeps a delivered letter, if any, so that DQ.PREVENT is right after a restart mid-way. */
size_t message_remove_duplicates(struct db *db, struct queue *queue, struct slice id)
{
	struct item *kept = message_find(db, queue, id), *duplicate;
	size_t count = 0;

	for (; db->budget > 0 && (duplicate = next_duplicate(kept)); count++) {
		struct item *removed = duplicate->was_delivered ? kept : duplicate;

		if (removed == kept)
			kept = duplicate;
		db->budget -= 1 + removed->pages;
		item_delete(db, removed);
	}
	return count;
}

/*
 * The row's number makes the id unique in this run, and the run's random number makes it unique
 * even after a restore. The top bit keeps it from looking like an id that a client would choose.
 */
static void generate_id(const struct db *db, struct new_message *message, int64_t number)
{
	uint64_t offset = (uint64_t)(db->store->run | 0x80000000) << 32;
	uint64_t id = htobe64(offset + number);

	to_hex(message->generated_id, &id, sizeof(id));
	message->id = (struct slice){ message->generated_id, GENERATED_ID_SIZE };
}

void message_add(struct db *db, struct queue *queue, struct new_message *message)
{
	struct message_row row = {
		.number = store_new_number(db->store),
		.queue = queue->name,
		.payload = message->payload,
		.due = message->due,
		.ttl = message->ttl,
	};
	bool named = message->id.data, was_delivered = false;
	struct item *item = NULL;
	struct digest digest;

	if (!named)
		generate_id(db, message, row.number);
	row.id = message->id;
	digest = db_digest(db, row.id);
	if (named) {
		/* A consumer may still be at work on the message that this one replaces. */
		was_delivered = any_was_delivered(find_unpurged(queue, &digest));
		erase_all(db, queue, &digest, &item);
	}
	row.history = was_delivered ? HISTORY_DELIVERED : HISTORY_UNDELIVERED;
	item = item_new(item, queue, ITEM_MESSAGE, digest);
	item->number = row.number;
	item->due = row.due;
	item->ttl = row.ttl;
	item->was_delivered = was_delivered;
	item->is_duplicate = queue->row.purged_below && index_find(&queue->messages, &digest, -1);
	item_set_size(item, row.id, row.payload);
	db->rows->add_message(db->store, &row);
	item_set_state(db, item, message_waiting_state(db, item));
	totals_count(db, item, TOTAL_ADDED);
}

static enum history history_of(const struct item *message)
{
	return message->was_delivered ? HISTORY_DELIVERED : HISTORY_UNDELIVERED;
}

/* If @target has a message with the same id, both are kept, so that neither is lost. */
static void move(struct db *db, struct item *message, struct queue *target, enum reason reason)
{
	struct message_row row = {
		.number = store_new_number(db->store),
		.queue = target->name,
		.due = db->now,
		.reason = reason,
		.history = history_of(message),
		.source = reason ? message->queue->name : slice_of(""),
	};
	struct item before = *message;

	db->rows->move_message(db->store, message->number, &row);
	item_set_state(db, message, ITEM_GONE);
	item_new(message, target, ITEM_MESSAGE, before.digest);
	message->number = row.number;
	message->due = row.due;
	message->pages = before.pages;
	message->has_body = before.has_body;
	message->was_delivered = before.was_delivered;
	message->is_duplicate = !!index_find(&target->messages, &before.digest, -1);
	item_set_state(db, message, ITEM_READY);
}

void message_kill(struct db *db, struct item *message, enum reason reason)
{
	struct queue *queue = message->queue;

	if (message_is_purged(message)) {
		item_delete(db, message);
		return;
	}
	totals_count(db, message, TOTAL_DIED + reason - 1);
	if (queue->dead_letter) {
		move(db, message, queue->dead_letter, reason);
	} else {
		queue->row.dropped++;
		db->drops.by_reason[reason]++;
		db->drops.total++;
		snprintf(db->drops.last_queue, sizeof(db->drops.last_queue), "%.*s",
			 excerpt_size(queue->name), queue->name.data);
		item_delete(db, message);
	}
}

void message_mark_dying(struct db *db, struct item *message, unsigned int death_reason)
{
	item_touch(db, message);
	message->death_reason = death_reason;
	message->has_receipt = false;
	/* Dead letters are stored in order of death. A purge deletes rows in order of number. */
	message->death_order = death_reason == REASON_EXPIRED ? message_last_moment(message) :
								message->due;
	if (death_reason == REASON_PURGED)
		message->death_order = 0;
	item_move(db, message, ITEM_DYING);
	db->budget--;
}

void message_store_death(struct db *db, struct item *dying)
{
	db_spend(db, 1);
	db->budget -= dying->pages;
	message_kill(db, dying, dying->death_reason);
}

/* Due times are compared with the clock, so it does not matter which timers have been read. */
struct item *message_first_due(struct db *db, struct queue *queue)
{
	for (;;) {
		struct item *message = heap_first(&queue->heap);
		unsigned int death_reason;

		if (!message || (message->state == ITEM_DELAYED && message->due > db->now))
			return NULL;
		death_reason = death_reason_by_now(db, message);
		if (!death_reason)
			return message;
		if (db->budget <= 0) {
			queue_set_backlog_state(db, queue, BACKLOG_PENDING);
			return NULL;
		}
		message_mark_dying(db, message, death_reason);
	}
}

struct item *message_next(struct db *db, struct queue *queue)
{
	return queue->row.paused ? NULL : message_first_due(db, queue);
}

struct read_ahead {
	struct db *db;
	int64_t left;
};

static bool expect_if_due(void *context, struct item *message)
{
	struct read_ahead *ahead = context;

	if (message->state == ITEM_DELAYED && message->due > ahead->db->now)
		return false;
	item_expect(ahead->db, message);
	return --ahead->left;
}

void message_read_ahead(struct db *db, const struct queue *queue, int64_t count)
{
	struct read_ahead ahead = { db, MIN(count, READ_AHEAD) };

	if (count > 1 && db->store->is_remote)
		heap_walk(&queue->heap, expect_if_due, &ahead);
}

static void requeue(struct db *db, struct item *message, int64_t due)
{
	bool moves = due != message->due;

	/* The message must leave the heap before its due time changes. A leased one is in none. */
	item_set_state(db, message, ITEM_LEASED);
	message->due = due;
	message->has_receipt = false;
	/* In an older release's row, only the old due time showed a possible delivery. */
	db->rows->return_message(db->store, message->number, due, message->ttl,
				 history_of(message));
	item_set_state(db, message, moves ? message_waiting_state(db, message) : ITEM_READY);
}

/* A new due time starts the TTL again. */
static void set_due(struct db *db, struct item *message, int64_t due)
{
	item_touch(db, message);
	if (due != message->due && message->ttl >= TTL_START_MARK)
		message->ttl = 0;
	requeue(db, message, due);
}

/*
 * A back-off that the user set restarts the TTL. The default one must not, so it adjusts the ttl
 * field to end at the same time as before.
 */
static void back_off_until(struct db *db, struct item *message, int64_t due)
{
	int64_t last_moment = message_last_moment(message);

	if (message->queue->row.backoff_max || last_moment == INT64_MAX) {
		set_due(db, message, due);
		return;
	}
	item_touch(db, message);
	due = MIN(due, last_moment - 1);
	if (!message->ttl)
		message->ttl = TTL_START_MARK + message->due;
	else if (message->ttl < TTL_START_MARK)
		message->ttl = last_moment - due;
	requeue(db, message, due);
}

/* Using a receipt after its lease has ended cancels the back-off that began then. */
static void end_backoff(struct db *db, struct item *message)
{
	if (message->state == ITEM_DELAYED && message->due > db->now)
		back_off_until(db, message, db->now);
}

void message_lease(struct db *db, struct item *message, int64_t lease)
{
	end_backoff(db, message);
	item_set_state(db, message, ITEM_LEASED);
	message->lease_end_ns = add_saturating(twheel_now(CLOCK_MONOTONIC), to_ns(lease));
	message->has_receipt = true;
	db->rows->lease_message(db->store, message->number, message->attempt, lease,
				db_after(db, lease));
}

void message_deliver(struct db *db, struct item *message, int64_t lease)
{
	item_touch(db, message);
	message->attempt += message->attempt < UINT32_MAX;
	message->was_delivered = true;
	totals_count(db, message, TOTAL_DELIVERED);
	if (lease)
		message_lease(db, message, lease);
	else
		message_finish(db, message);
}

/* The jitter keeps messages that failed together from coming back together. */
static int64_t backoff(const struct item *message)
{
	const struct queue_row *row = &message->queue->row;
	int64_t wait = row->backoff_first, max = row->backoff_max;
	uint32_t first_attempt = 1;

	if (!max) {
		first_attempt += DEFAULT_IMMEDIATE_RETRIES;
		wait = message->attempt < first_attempt ? 0 : DEFAULT_BACKOFF_FIRST;
		max = DEFAULT_BACKOFF_MAX;
	}
	for (uint32_t i = first_attempt; wait && i < message->attempt && wait < max; i++)
		wait *= 2;
	wait = MIN(wait, max);
	return wait + random() % (wait / 4 + 1);
}

void message_put_back(struct db *db, struct item *message, int64_t delay)
{
	int64_t wait = delay < 0 ? backoff(message) : 0;
	unsigned int death_reason = death_reason_by_now(db, message);

	if (death_reason) {
		message_kill(db, message, death_reason);
		return;
	}
	end_backoff(db, message);
	if (wait)
		back_off_until(db, message, db_after(db, wait));
	else
		set_due(db, message, delay > 0 ? db_after(db, delay) : message->due);
	totals_count(db, message, TOTAL_RETURNED);
}

bool message_reschedule(struct db *db, struct item *message, int64_t due)
{
	if (message->state == ITEM_LEASED || message->state == ITEM_DYING ||
	    death_reason_by_now(db, message))
		return false;
	if (due != message->due)
		set_due(db, message, due);
	return true;
}

bool message_redrive(struct db *db, struct item *letter, struct queue *source)
{
	if (find_unpurged(source, &letter->digest))
		return false;
	totals_count(db, letter, TOTAL_REDRIVEN);
	db->rows->set_error(db->store, letter->number, slice_of(""));
	move(db, letter, source, REASON_NONE);
	return true;
}

/* An ended lease's receipt stays valid. The row shows that as a lease with no end time. */
static void back_off(struct db *db, struct item *message)
{
	back_off_until(db, message, db_after(db, backoff(message)));
	message->has_receipt = true;
	db->rows->lease_message(db->store, message->number, message->attempt, 1, 0);
}

/*
 * Nothing is written when a message comes due, or its lease ends with no back-off. A restart can
 * tell both from the times in the row.
 */
void message_timer_expired(struct db *db, struct item *message)
{
	unsigned int death_reason = death_reason_by_now(db, message);
	bool was_leased = message->state == ITEM_LEASED;

	if (message->state == ITEM_DYING)
		return;
	if (death_reason) {
		message_mark_dying(db, message, death_reason);
		return;
	}
	if (was_leased)
		totals_count(db, message, TOTAL_RETURNED);
	if (was_leased && backoff(message) && !timer_commits_keep_failing(db))
		back_off(db, message);
	else
		item_set_state(db, message, ITEM_READY);
}
