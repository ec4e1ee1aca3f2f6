// SPDX-License-Identifier: MIT
/* Reads. Each costs a round trip, so while rows are asked for in order, more come each time. */
#include "internal.h"

#define MAX_ROWS 256
#define MAX_ROWS_TO_LOAD 4096
/* Queues share the numbers, so those of one queue have gaps. */
#define MAX_GAP 32
#define MAX_KEPT_SIZE MIB

static struct window *window_of(struct postgres *pg, enum statement which)
{
	return &pg->windows[which - FIRST_READ];
}

static void forget(struct window *window)
{
	PQclear(window->rows);
	window->rows = NULL;
}

static bool step_to(struct window *window, int64_t number)
{
	int count = PQntuples(window->rows);

	if (!count || number < window->asked || number < window->stale_below)
		return false;
	while (window->at < count && window_integer(window, 0) < number)
		window->at++;
	return window->at < count;
}

static void fetch_rows(struct postgres *pg, enum statement which, int count,
		       const char *const *values, const int *sizes)
{
	struct window *window = window_of(pg, which);

	forget(window);
	*window = (struct window){};
	batch_send_visible(pg);
	if (pg->store.failed)
		return;
	statement_send(pg, which, count, values, sizes);
	window->rows = statements_wait(pg);
	if (!PQntuples(window->rows))
		forget(window);
}

static void fetch(struct postgres *pg, enum statement which, int64_t number, int count)
{
	uint64_t numbers[] = { htobe64(number), htobe64(count) };
	const char *const values[] = { (char *)&numbers[0], (char *)&numbers[1] };
	static const int sizes[] = { sizeof(*numbers), sizeof(*numbers) };

	fetch_rows(pg, which, ARRAY_SIZE(values), values, sizes);
}

static bool is_whole(const struct window *window)
{
	return !PQgetisnull(window->rows, window->at, PQnfields(window->rows) - 1);
}

const struct window *window_seek(struct postgres *pg, enum statement which, int64_t number)
{
	struct window *window = window_of(pg, which);
	int count = MIN(2 * window->hits + 1, MAX_ROWS_TO_LOAD);

	if (!step_to(window, number))
		fetch(pg, which, number, count);
	if (window->rows && !is_whole(window))
		fetch(pg, which, window_integer(window, 0), count);
	window->asked = number;
	window->hits++;
	return window;
}

static bool follows(int64_t before, int64_t number)
{
	return number > before && number - before <= MAX_GAP;
}

const struct window *window_read(struct postgres *pg, enum statement which, int64_t number)
{
	struct window *window = window_of(pg, which);
	bool in_order = follows(window->asked, number);

	if (!step_to(window, number) || window_integer(window, 0) != number || !is_whole(window))
		fetch(pg, which, number, in_order ? MIN(4 * window->hits + 1, MAX_ROWS) : 1);
	window->asked = number;
	window->hits += window->hits < MAX_ROWS;
	if (window_integer(window, 0) != number) {
		store_fail(&pg->store, "the store is damaged: row %lld is missing",
			   (long long)number);
		forget(window);
	}
	return window;
}

void window_expect(struct postgres *pg, const int64_t *numbers, size_t count)
{
	struct window *window = window_of(pg, READ_EXPECTED);
	struct buffer array = {};
	size_t in_order = 1;

	forget(window);
	while (in_order < count && follows(numbers[in_order - 1], numbers[in_order]))
		in_order++;
	if (in_order >= count)
		return;
	batch_encode(&array, numbers, count);
	fetch_rows(pg, READ_EXPECTED, 1, (const char *[]){ array.data }, (int[]){ array.size });
	buffer_release(&array);
}

const struct window *window_find_expected(struct postgres *pg, int64_t number)
{
	struct window *window = window_of(pg, READ_EXPECTED);

	for (; window->at < PQntuples(window->rows); window->at++)
		if (window_integer(window, 0) == number)
			return is_whole(window) ? window : NULL;
	return NULL;
}

void window_note_change(struct postgres *pg, enum statement which, int64_t number)
{
	struct window *window = window_of(pg, which);

	window->stale_below = MAX(window->stale_below, number + 1);
	forget(window_of(pg, READ_EXPECTED));
}

void window_end_transaction(struct postgres *pg)
{
	forget(window_of(pg, READ_EXPECTED));
	for (size_t i = 0; pg->loaded && i < ARRAY_SIZE(pg->windows); i++)
		if (pg->store.failed || PQresultMemorySize(pg->windows[i].rows) > MAX_KEPT_SIZE)
			forget(&pg->windows[i]);
}
