// SPDX-License-Identifier: MIT
/* The life of a message: delayed, ready, leased, and finished or dead. */
#include "internal.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>

/* Names one delivery. Replacing or moving a message changes its number. */
struct receipt {
	int64_t number;
	uint32_t attempt;
	struct digest digest;
};

_Static_assert(2 * sizeof(struct receipt) == RECEIPT_SIZE, "a receipt is sent in hexadecimal");

/* libsodium has these, but in constant time, which made them a tenth of a delivery's cost. */
static void to_hex(char *text, const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; byte++) {
		*text++ = "0123456789abcdef"[*byte >> 4];
		*text++ = "0123456789abcdef"[*byte & 15];
	}
	*text = 0;
}

static bool from_hex(void *data, struct slice text)
{
	for (size_t i = 0; i < text.size; i += 2) {
		uint8_t high = text.data[i], low = text.data[i + 1];

		if (!isxdigit(high) || !isxdigit(low))
			return false;
		/* A letter has bit 6 set, and its low bits are 9 short of its value. */
		((uint8_t *)data)[i / 2] = (high + 9 * (high >> 6)) << 4 |
					   ((low + 9 * (low >> 6)) & 15);
	}
	return true;
}

enum item_state message_waiting_state(const struct db *db, const struct item *message)
{
	return message->due <= db->now ? ITEM_READY : ITEM_DELAYED;
}

static bool is_out_of_attempts(const struct item *message)
{
	int64_t max_attempts = message->queue->policy.max_attempts;

	return max_attempts && message->attempt >= max_attempts;
}

static enum reason reason_to_die(const struct db *db, const struct item *message)
{
	if (is_out_of_attempts(message))
		return REASON_ATTEMPTS;
	return db->now > message_last_moment(message) ? REASON_EXPIRED : REASON_NONE;
}

struct item *message_find(struct db *db, struct queue *queue, struct slice id)
{
	return db_find(db, queue, ITEM_MESSAGE, id);
}

void message_finish(struct db *db, struct item *message)
{
	store_delete_message(db->store, message->number, message->has_body);
	item_set_state(db, message, ITEM_GONE);
}

static size_t finish_all(struct db *db, struct queue *queue, const struct digest *digest)
{
	for (size_t count = 0;; count++) {
		struct item *message = index_find(&db->index, queue, ITEM_MESSAGE, digest, NULL);

		if (!message)
			return count;
		message_finish(db, message);
	}
}

size_t message_cancel(struct db *db, struct queue *queue, struct slice id)
{
	struct digest digest = db_digest(db, id);

	return finish_all(db, queue, &digest);
}

/* Unique in the store, and offset so as not to look like an id that a client would choose. */
static void generate_id(const struct db *db, struct new_message *message, int64_t number)
{
	uint64_t id = htobe64(db->id_offset + number);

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
	bool named = message->id.data;
	struct item *item;

	if (!named)
		generate_id(db, message, row.number);
	row.id = message->id;
	item = item_new(queue, ITEM_MESSAGE, db_digest(db, row.id));
	if (named)
		finish_all(db, queue, &item->digest);
	item->number = row.number;
	item->due = row.due;
	item->ttl = row.ttl;
	item->has_body = store_needs_body(row.id, row.payload);
	store_add_message(db->store, &row);
	item_set_state(db, item, message_waiting_state(db, item));
}

void message_kill(struct db *db, struct item *message, enum reason reason)
{
	struct queue *target = message->queue->policy.dead_letter;
	struct message_row row = { .due = db->now, .reason = reason };
	struct item *letter;

	if (!target) {
		message->queue->dropped++;
		message_finish(db, message);
		return;
	}
	row.number = store_new_number(db->store);
	row.queue = target->name;
	store_move_message(db->store, message->number, &row);
	item_set_state(db, message, ITEM_GONE);

	/* It joins any message there with the same id, since replacing that would lose it. */
	letter = item_new(target, ITEM_MESSAGE, message->digest);
	letter->number = row.number;
	letter->due = row.due;
	letter->has_body = message->has_body;
	item_set_state(db, letter, ITEM_READY);
}

void message_kill_all_out_of_attempts(struct db *db, struct queue *queue)
{
	/* They are gathered first, since killing one reorders the queue's heap. */
	struct heap doomed = { .borrows = true };

	for (size_t i = 0; i < queue->heap.count; i++)
		if (is_out_of_attempts(queue->heap.items[i]))
			heap_add(&doomed, queue->heap.items[i]);
	while (doomed.count)
		message_kill(db, heap_take_first(&doomed), REASON_ATTEMPTS);
	free(doomed.items);
}

/* Goes by the clock, so the answer does not depend on which timers have been read. */
struct item *message_next(struct db *db, struct queue *queue)
{
	for (;;) {
		struct item *message = heap_first(&queue->heap);
		enum reason reason;

		if (!message || (message->state == ITEM_DELAYED && message->due > db->now))
			return NULL;
		reason = reason_to_die(db, message);
		if (!reason)
			return message;
		message_kill(db, message, reason);
	}
}

void message_lease(struct db *db, struct item *message, int64_t lease)
{
	item_set_state(db, message, ITEM_LEASED);
	message->lease_end_ns = add_saturating(twheel_now(CLOCK_MONOTONIC), to_ns(lease));
	message->has_receipt = true;
	store_lease_message(db->store, message->number, message->attempt, lease,
			    db_after(db, lease));
}

void message_deliver(struct db *db, struct item *message, int64_t lease)
{
	item_touch(db, message);
	message->attempt += message->attempt < UINT32_MAX;
	if (lease)
		message_lease(db, message, lease);
	else
		message_finish(db, message);
}

void message_receipt(const struct item *message, char text[RECEIPT_SIZE + 1])
{
	struct receipt receipt = { message->number, message->attempt, message->digest };
	uint8_t bytes[sizeof(receipt)];

	to_hex(text, memcpy(bytes, &receipt, sizeof(bytes)), sizeof(bytes));
}

struct item *message_of_receipt(struct db *db, struct queue *queue, struct slice text)
{
	struct item *message = NULL;
	struct receipt receipt = {};

	if (text.size != RECEIPT_SIZE || !from_hex(&receipt, text))
		return NULL;
	do {
		message = index_find(&db->index, queue, ITEM_MESSAGE, &receipt.digest, message);
	} while (message && message->number != receipt.number);
	if (!message || !message->has_receipt || message->attempt != receipt.attempt)
		return NULL;
	return message;
}

void message_put_back(struct db *db, struct item *message, int64_t delay)
{
	enum reason reason = reason_to_die(db, message);

	if (reason) {
		message_kill(db, message, reason);
		return;
	}
	/* It is in the heap if its lease has ended, and must leave before its due time changes. */
	item_set_state(db, message, ITEM_LEASED);
	if (delay)
		message->due = db_after(db, delay);
	message->has_receipt = false;
	store_return_message(db->store, message->number, message->due, message->attempt);
	item_set_state(db, message, delay ? ITEM_DELAYED : ITEM_READY);
}

/* Coming due writes nothing, nor does the end of a lease: the row implies both. */
void message_timer_expired(struct db *db, struct item *message)
{
	enum reason reason = reason_to_die(db, message);

	if (reason)
		message_kill(db, message, reason);
	else
		item_set_state(db, message, ITEM_READY);
}
