// SPDX-License-Identifier: MIT
/* Receipts: the tokens with which a consumer acknowledges one delivery of a message. */
#include "internal.h"

#include <stdlib.h>

/* Replacing or moving a message changes its number, so its old receipts are no longer valid. */
struct receipt {
	int64_t number;
	uint32_t delivery; /* the attempt, plus the random number of the run that delivered */
	struct digest digest;
};

/* A delivery by an earlier run of the daemon, whose receipt was still valid at this start. */
struct loaded_receipt {
	int64_t number;
	uint32_t attempt, run;
};

_Static_assert(2 * sizeof(struct receipt) == RECEIPT_SIZE, "a receipt is sent in hexadecimal");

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
	return message->attempt + db->store->run;
}

void message_receipt(const struct db *db, const struct item *message, char text[RECEIPT_SIZE + 1])
{
	struct receipt receipt = { message->number, last_delivery(db, message), message->digest };

	to_hex(text, &receipt, sizeof(receipt));
}

/* Other characters give wrong values, but the caller compares the whole text afterwards. */
static unsigned int digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

struct item *message_of_receipt(struct db *db, struct queue *queue, struct slice text)
{
	char expected[RECEIPT_SIZE + 1];
	struct receipt receipt;
	uint8_t *bytes = (uint8_t *)&receipt;
	struct item *message;

	if (text.size != RECEIPT_SIZE)
		return NULL;
	for (size_t i = 0; i < sizeof(receipt); i++)
		bytes[i] = 16 * digit_value(text.data[2 * i]) + digit_value(text.data[2 * i + 1]);
	message = index_find(&queue->messages, &receipt.digest, MAX(receipt.number, 0) - 1);
	if (!message || !message->has_receipt)
		return NULL;
	message_receipt(db, message, expected);
	return memcmp(expected, text.data, RECEIPT_SIZE) ? NULL : message;
}
