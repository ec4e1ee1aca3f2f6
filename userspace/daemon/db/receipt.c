// SPDX-License-Identifier: MIT
/* Receipts, which prove a delivery. */
#include "internal.h"

/* Names one delivery. Replacing or moving a message changes its number. */
struct receipt {
	int64_t number;
	uint32_t attempt;
	struct digest digest;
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

void message_receipt(const struct item *message, char text[RECEIPT_SIZE + 1])
{
	struct receipt receipt = { message->number, message->attempt, message->digest };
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
	    message->attempt != receipt.attempt)
		return NULL;
	return message;
}
