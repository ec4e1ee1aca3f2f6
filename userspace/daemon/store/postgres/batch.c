// SPDX-License-Identifier: MIT
/*
 * Batching writes, so that one statement writes many rows.
 *
 * Pending writes are sent as inserts first, then updates, then deletes. That reorders them, but
 * not for any one row, since a row's number is never used again. Updates must keep their order. So
 * only one kind of update is pending at a time, and it names each row at most once.
 */
#include "internal.h"

/* Batches are small, so that the server works on one while the next is being filled. */
#define BATCH_ROWS 256
#define BATCH_SIZE (256 * KIB)
#define MAX_BYTES_IN_FLIGHT (4 * MIB)

#define BYTEA_OID 17
#define BIGINT_OID 20

/* This begins the binary form of an array. Each element follows, preceded by its size. */
struct array_header {
	uint32_t dimensions, has_nulls, type, count, first_index;
};

static struct slice encode(char type, const union value *value, uint64_t *space)
{
	if (type == 'b')
		return value->bytes;
	*space = htobe64(value->integer);
	return (struct slice){ (const char *)space, sizeof(*space) };
}

void batch_append(struct postgres *pg, enum statement which, const union value *values)
{
	const char *types = statement_texts[which].types;
	struct batch *batch = &pg->batches[which];

	batch->count++;
	for (int i = 0; types[i]; i++) {
		struct array_header header = { htobe32(1), 0,
					       htobe32(types[i] == 'i' ? BIGINT_OID : BYTEA_OID),
					       htobe32(batch->count), htobe32(1) };
		struct buffer *array = &batch->columns[i];
		uint64_t space;
		struct slice element = encode(types[i], &values[i], &space);
		uint32_t size = htobe32(element.size);

		if (array->size)
			memcpy(array->data, &header, sizeof(header));
		else
			buffer_append(array, &header, sizeof(header));
		buffer_append(array, &size, sizeof(size));
		buffer_append(array, element.data, element.size);
		batch->size += element.size;
	}
}

void batch_begin(struct postgres *pg)
{
	if (pg->begun || pg->store.failed)
		return;
	statement_send(pg, BEGIN);
	batch_append(pg, FENCE,
		     VALUES({ pg->token }, { clock_ms(CLOCK_REALTIME) - MAX_CLOCK_SKEW_MS }));
	statement_send(pg, FENCE);
	pg->begun = true;
}

void batch_send_all(struct postgres *pg)
{
	for (int which = 0; which < FIRST_READ; which++) {
		if (pg->batches[which].count) {
			batch_begin(pg);
			statement_send(pg, which);
		}
	}
	if (pg->bytes_in_flight > MAX_BYTES_IN_FLIGHT)
		PQclear(statements_wait(pg).result);
}

void batch_send_visible(struct postgres *pg)
{
	for (int which = 0; which < FIRST_DELETE; which++)
		if (pg->batches[which].count && which != LEASE_MESSAGES)
			batch_send_all(pg);
}

/* A false match, such as one across two elements, only sends the batch early. */
static bool contains(const struct buffer *column, struct slice key)
{
	return column->size && memmem(column->data, column->size, key.data, key.size);
}

static bool must_follow_pending_update(struct postgres *pg, enum statement which,
				       const union value *values)
{
	const struct buffer *columns = pg->batches[which].columns;
	uint64_t space;
	struct slice key = encode(statement_texts[which].types[0], values, &space);

	for (enum statement other = FIRST_UPDATE; other < FIRST_DELETE; other++)
		if (other != which && pg->batches[other].count)
			return true;
	/* A move renumbers its row, and the second column has the new number. */
	return contains(&columns[0], key) || (which == MOVE_MESSAGES && contains(&columns[1], key));
}

void batch_add(struct postgres *pg, enum statement which, const union value *values)
{
	struct batch *batch = &pg->batches[which];

	pg->store.writing = true;
	if (which >= FIRST_UPDATE && which < FIRST_DELETE &&
	    must_follow_pending_update(pg, which, values))
		batch_send_all(pg);
	batch_append(pg, which, values);
	if (batch->count == BATCH_ROWS || batch->size >= BATCH_SIZE) {
		batch_send_all(pg);
		session_check(pg, PQflush(pg->connection) >= 0);
	}
}
