// SPDX-License-Identifier: MIT
/* Reads. Each costs a round trip, so while rows are asked for in order, more come each time. */
#include "internal.h"

#define MAX_ROWS 256
#define MAX_ROWS_TO_LOAD 4096
/* Queues share the numbers, so those of one queue have gaps. */
#define MAX_GAP 32
#define MAX_KEPT_SIZE MIB

static struct readahead *readahead_of(struct postgres *pg, enum statement which)
{
	return &pg->readaheads[which - FIRST_READ];
}

static void forget(struct readahead *readahead)
{
	PQclear(readahead->rows);
	readahead->rows = NULL;
}

static bool step_to(struct readahead *readahead, int64_t number)
{
	int count = PQntuples(readahead->rows);

	if (!count || number < readahead->asked || number < readahead->stale_below)
		return false;
	while (readahead->at < count && readahead_integer(readahead, 0) < number)
		readahead->at++;
	return readahead->at < count;
}

static void fetch_rows(struct postgres *pg, enum statement which, int count,
		       const char *const *values, const int *sizes)
{
	struct readahead *readahead = readahead_of(pg, which);

	forget(readahead);
	*readahead = (struct readahead){};
	batch_send_visible(pg);
	if (pg->store.failed)
		return;
	statement_send(pg, which, count, values, sizes);
	readahead->rows = statements_wait(pg);
	if (!PQntuples(readahead->rows))
		forget(readahead);
}

static void fetch(struct postgres *pg, enum statement which, int64_t number, int count)
{
	uint64_t numbers[] = { htobe64(number), htobe64(count) };
	const char *const values[] = { (char *)&numbers[0], (char *)&numbers[1] };
	static const int sizes[] = { sizeof(*numbers), sizeof(*numbers) };

	fetch_rows(pg, which, ARRAY_SIZE(values), values, sizes);
}

static bool is_whole(const struct readahead *readahead)
{
	return !PQgetisnull(readahead->rows, readahead->at, PQnfields(readahead->rows) - 1);
}

const struct readahead *readahead_seek(struct postgres *pg, enum statement which, int64_t number)
{
	struct readahead *readahead = readahead_of(pg, which);
	int count = MIN(2 * readahead->hits + 1, MAX_ROWS_TO_LOAD);

	if (!step_to(readahead, number))
		fetch(pg, which, number, count);
	if (readahead->rows && !is_whole(readahead))
		fetch(pg, which, readahead_integer(readahead, 0), count);
	readahead->asked = number;
	readahead->hits++;
	return readahead;
}

static bool follows(int64_t before, int64_t number)
{
	return number > before && number - before <= MAX_GAP;
}

const struct readahead *readahead_read(struct postgres *pg, enum statement which, int64_t number)
{
	struct readahead *readahead = readahead_of(pg, which);
	bool in_order = follows(readahead->asked, number);

	if (!step_to(readahead, number) || readahead_integer(readahead, 0) != number ||
	    !is_whole(readahead))
		fetch(pg, which, number, in_order ? MIN(4 * readahead->hits + 1, MAX_ROWS) : 1);
	readahead->asked = number;
	readahead->hits += readahead->hits < MAX_ROWS;
	if (readahead_integer(readahead, 0) != number) {
		store_fail(&pg->store, "the store is damaged: row %lld is missing",
			   (long long)number);
		forget(readahead);
	}
	return readahead;
}

void readahead_expect(struct postgres *pg, const int64_t *numbers, size_t count)
{
	struct readahead *readahead = readahead_of(pg, READ_EXPECTED);
	struct buffer array = {};
	size_t in_order = 1;

	forget(readahead);
	while (in_order < count && follows(numbers[in_order - 1], numbers[in_order]))
		in_order++;
	if (in_order >= count)
		return;
	batch_encode(&array, numbers, count);
	fetch_rows(pg, READ_EXPECTED, 1, (const char *[]){ array.data }, (int[]){ array.size });
	buffer_release(&array);
}

const struct readahead *readahead_find_expected(struct postgres *pg, int64_t number)
{
	struct readahead *readahead = readahead_of(pg, READ_EXPECTED);

	for (; readahead->at < PQntuples(readahead->rows); readahead->at++)
		if (readahead_integer(readahead, 0) == number)
			return is_whole(readahead) ? readahead : NULL;
	return NULL;
}

void readahead_note_change(struct postgres *pg, enum statement which, int64_t number)
{
	struct readahead *readahead = readahead_of(pg, which);

	readahead->stale_below = MAX(readahead->stale_below, number + 1);
	forget(readahead_of(pg, READ_EXPECTED));
}

void readahead_end_transaction(struct postgres *pg)
{
	forget(readahead_of(pg, READ_EXPECTED));
	for (size_t i = 0; pg->loaded && i < ARRAY_SIZE(pg->readaheads); i++)
		if (pg->store.failed || PQresultMemorySize(pg->readaheads[i].rows) > MAX_KEPT_SIZE)
			forget(&pg->readaheads[i]);
}
