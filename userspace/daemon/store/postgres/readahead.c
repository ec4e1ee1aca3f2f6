// SPDX-License-Identifier: MIT
/*
 * Reading ahead. Each fetch costs a round trip, so it brings more than the row that was asked for.
 * It adds the rows that readahead_expect() has announced. While rows are read in the order of their
 * numbers, it also adds those that follow.
 */
#include "internal.h"

#define MAX_FOLLOWING_ROWS 256
#define MAX_EXPECTED_ROWS 1024
#define MAX_EXPECTED_SIZE (8 * MIB)
/* All queues share the row numbers, so reads count as in order despite gaps up to this. */
#define MAX_GAP 32
#define MAX_CACHED_SIZE MIB

struct expected_row {
	int64_t number;
	size_t size;
};

static struct readahead *readahead_of(struct postgres *pg, enum statement which)
{
	return &pg->readaheads[which - FIRST_READ];
}

static void discard(struct readahead *readahead)
{
	PQclear(readahead->current.result);
	readahead->current = (struct row){};
}

/* Makes row @number the current one, if it was fetched and has not been passed. */
static bool step_to(struct readahead *readahead, int64_t number)
{
	for (struct row row = readahead->current; row_exists(row); row.index++) {
		if (row_integer(row, 0) == number) {
			readahead->current = row;
			return true;
		}
	}
	return false;
}

/* Asks for row @number and, if it is expected, for the rows that are expected after it. */
static void send_read(struct postgres *pg, enum statement which, int64_t number, int limit)
{
	struct readahead *readahead = readahead_of(pg, which);
	const struct expected_row *rows = (const void *)pg->expected.data;
	size_t end = pg->expected.size / sizeof(*rows), at = readahead->next_expected, size = 0;

	batch_append(pg, which, VALUES({ number }, { limit }));
	while (at < end && rows[at].number != number)
		at++;
	while (++at < end && pg->batches[which].count < MAX_EXPECTED_ROWS) {
		size += rows[at].size;
		if (size > MAX_EXPECTED_SIZE)
			break;
		batch_append(pg, which, VALUES({ rows[at].number }, { limit }));
		readahead->next_expected = at + 1;
	}
	statement_send(pg, which);
}

static void fetch(struct postgres *pg, enum statement which, int64_t number, int following)
{
	struct readahead *readahead = readahead_of(pg, which);

	discard(readahead);
	readahead->hits = 0;
	batch_send_visible(pg);
	if (pg->store.failed)
		return;
	send_read(pg, which, number, 1 + following);
	pg->store.round_trips++;
	readahead->current = statements_wait(pg);
	if (!step_to(readahead, number)) {
		store_fail(&pg->store, "the store is damaged: row %lld is missing",
			   (long long)number);
		discard(readahead);
	}
}

struct row readahead_read(struct postgres *pg, enum statement which, int64_t number)
{
	struct readahead *readahead = readahead_of(pg, which);
	int64_t gap = number - readahead->last_number;
	int following = MIN(4 * readahead->hits, MAX_FOLLOWING_ROWS);

	if (!step_to(readahead, number) || !row_is_complete(readahead->current))
		fetch(pg, which, number, gap > 0 && gap <= MAX_GAP ? following : 0);
	readahead->last_number = number;
	readahead->hits += readahead->hits < MAX_FOLLOWING_ROWS;
	return readahead->current;
}

void readahead_expect(struct store *store, int64_t number, size_t size)
{
	struct expected_row row = { number, size };

	buffer_append(&postgres_of(store)->expected, &row, sizeof(row));
}

void readahead_note_change(struct postgres *pg, enum statement which, int64_t number)
{
	struct readahead *readahead = readahead_of(pg, which);

	while (step_to(readahead, number))
		readahead->current.index++;
}

void readahead_end_transaction(struct postgres *pg)
{
	buffer_clear(&pg->expected);
	for (size_t i = 0; i < ARRAY_SIZE(pg->readaheads); i++) {
		struct readahead *readahead = &pg->readaheads[i];

		readahead->next_expected = 0;
		if (pg->store.failed ||
		    PQresultMemorySize(readahead->current.result) > MAX_CACHED_SIZE)
			discard(readahead);
	}
}
