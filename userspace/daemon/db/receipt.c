// SPDX-License-Identifier: MIT
/* Receipts, which prove a delivery. */
#include "internal.h"

#include <stdlib.h>

/* Names one delivery. Replacing or moving a message changes its number. */
struct receipt {
	int64_t number;
	uint32_t delivery; /* the attempt plus the store_run() that made it */
	struct digest digest;
};

/* A delivery of an earlier run whose receipt was still good at the start. */
struct loaded_receipt {
	int64_t number;
	uint32_t attempt, run;
};

_Static_assert(2 * sizeof(struct receipt) == RECEIPT_SIZE, "a receipt is sent in hexadecimal");

/* libsodium has these, but in constant time, which made them a tenth of a delivery's cost. */
void to_hex(char *text, const void *data, size_t size)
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

/* Messages are loaded in the order of their numbers, so the array is sorted. */
void receipt_load(struct db *db, const struct message_row *row)
{
	struct loaded_receipt loaded = { row->number, row->attempt, row->run };

	buffer_append(&db->loaded_receipts, &loaded, sizeof(loaded));
}

static int compare_number(const void *number, const void *loaded)
{
	int64_t a = *(const int64_t *)number, b = ((const struct loaded_receipt *)loaded)->number;

	return (a > b) - (a < b);
}

static uint32_t last_delivery(const struct db *db, const struct item *message)
{
	const struct buffer *all = &db->loaded_receipts;
	const struct loaded_receipt *loaded = NULL;

	if (all->size)
		loaded = bsearch(&message->number, all->data, all->size / sizeof(*loaded),
				 sizeof(*loaded), compare_number);
	if (loaded && loaded->attempt == message->attempt)
		return loaded->attempt + loaded->run;
	return message->attempt + store_run(db->store);
}

void message_receipt(const struct db *db, const struct item *message, char text[RECEIPT_SIZE + 1])
{
	struct receipt receipt = { message->number, last_delivery(db, message), message->digest };
	uint8_t bytes[sizeof(receipt)];

	to_hex(text, memcpy(bytes, &receipt, sizeof(bytes)), sizeof(bytes));
}

struct item *message_of_receipt(struct db *db, struct queue *queue, struct slice text)
{
	struct receipt receipt = {};
	struct item *message;

	if (text.size != RECEIPT_SIZE || !from_hex(&receipt, text))
		return NULL;
	message = index_find(&queue->messages, &receipt.digest, MAX(receipt.number, 0) - 1);
	if (!message || message->number != receipt.number || !message->has_receipt ||
	    last_delivery(db, message) != receipt.delivery)
		return NULL;
	return message;
}
