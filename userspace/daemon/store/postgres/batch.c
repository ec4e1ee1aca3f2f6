// SPDX-License-Identifier: MIT
/*
 * Writes, held back so that one statement makes many.
 *
 * A row is added before all else that befalls it and deleted after, so adds and deletes gather
 * side by side. Updates keep their order: only one kind is held, and each row at most once.
 */
#include "internal.h"

/* Small enough that the server works on one batch while the next is being filled. */
#define BATCH_ROWS 256
#define BATCH_SIZE (256 * KIB)
#define MAX_UNANSWERED (4 * MIB)

#define BYTEA_OID 17
#define BIGINT_OID 20

/* Of the binary form of an array. Each element follows, after its size. */
struct array_header {
	uint32_t dimensions, has_nulls, type, count, first_index;
};

static struct array_header array_header(char type, size_t count)
{
	return (struct array_header){ htobe32(1), 0, htobe32(type == 'i' ? BIGINT_OID : BYTEA_OID),
				      htobe32(count), htobe32(1) };
}

static struct slice encode(char type, const union value *value, uint64_t *space)
{
	if (type == 'b')
		return value->bytes;
	*space = htobe64(value->integer);
	return (struct slice){ (const char *)space, sizeof(*space) };
}

/* Returns its size. */
static size_t append_element(struct buffer *array, char type, const union value *value)
{
	uint64_t space;
	struct slice element = encode(type, value, &space);
	uint32_t size = htobe32(element.size);

	buffer_append(array, &size, sizeof(size));
	buffer_append(array, element.data, element.size);
	return element.size;
}

void batch_encode(struct buffer *array, const int64_t *integers, size_t count)
{
	struct array_header header = array_header('i', count);

	buffer_append(array, &header, sizeof(header));
	for (size_t i = 0; i < count; i++)
		append_element(array, 'i', &(union value){ integers[i] });
}

void batch_begin(struct postgres *pg)
{
	uint64_t fence[2];

	if (pg->begun)
		return;
	fence[0] = htobe64(pg->token);
	fence[1] = htobe64(clock_ms(CLOCK_REALTIME) - MAX_CLOCK_SKEW_MS);
	statement_send(pg, BEGIN, 0, NULL, NULL);
	statement_send(pg, FENCE, 2, (const char *[]){ (char *)&fence[0], (char *)&fence[1] },
		       (int[]){ sizeof(*fence), sizeof(*fence) });
	pg->begun = true;
}

static void send_batch(struct postgres *pg, enum statement which)
{
	struct batch *batch = &pg->batches[which];
	const char *types = statement_texts[which].types, *values[MAX_COLUMNS];
	int sizes[MAX_COLUMNS], count = 0;

	for (; types[count]; count++) {
		struct array_header header = array_header(types[count], batch->count);

		values[count] = memcpy(batch->columns[count].data, &header, sizeof(header));
		sizes[count] = batch->columns[count].size;
	}
	if (!pg->store.failed) {
		batch_begin(pg);
		statement_send(pg, which, count, values, sizes);
		pg->unanswered += batch->size;
	}
	while (count--)
		buffer_clear(&batch->columns[count]);
	batch->count = 0;
	batch->size = 0;
}

void batch_send_all(struct postgres *pg)
{
	for (int which = 0; which < FIRST_READ; which++)
		if (pg->batches[which].count)
			send_batch(pg, which);
	if (pg->unanswered > MAX_UNANSWERED)
		PQclear(statements_wait(pg));
}

void batch_send_visible(struct postgres *pg)
{
	for (int which = 0; which < FIRST_DELETE; which++)
		if (pg->batches[which].count && which != LEASE_MESSAGES)
			batch_send_all(pg);
}

/* A match that straddles two elements only sends the batch early. */
static bool holds(const struct buffer *column, struct slice key)
{
	return column->size && memmem(column->data, column->size, key.data, key.size);
}

static bool must_follow_held_update(struct postgres *pg, enum statement which,
				    const union value *values)
{
	const struct batch *held = &pg->batches[pg->held_update];
	uint64_t space;
	struct slice key = encode(statement_texts[which].types[0], values, &space);

	/* A move gives its row the number in the second column. */
	return held->count && (which != pg->held_update || holds(&held->columns[0], key) ||
			       (which == MOVE_MESSAGES && holds(&held->columns[1], key)));
}

void batch_add(struct postgres *pg, enum statement which, const union value *values)
{
	const char *types = statement_texts[which].types;
	struct batch *batch = &pg->batches[which];

	pg->store.writing = true;
	if (which >= FIRST_UPDATE && which < FIRST_DELETE) {
		if (must_follow_held_update(pg, which, values))
			batch_send_all(pg);
		pg->held_update = which;
	}
	for (int i = 0; types[i]; i++) {
		if (!batch->count)
			buffer_append(&batch->columns[i], &(struct array_header){},
				      sizeof(struct array_header));
		batch->size += append_element(&batch->columns[i], types[i], &values[i]);
	}
	if (++batch->count == BATCH_ROWS || batch->size >= BATCH_SIZE) {
		batch_send_all(pg);
		link_check(pg, PQflush(pg->connection) >= 0);
	}
}
