// SPDX-License-Identifier: MIT
/* Reading and writing single rows. No row has a body, since TOAST stores large values apart. */
#include "internal.h"

#define WRITE(store, which, ...) batch_add(postgres_of(store), which, VALUES(__VA_ARGS__))

static void set_number_limit(struct store *store, int64_t limit)
{
	WRITE(store, SET_NUMBER_LIMIT, { limit });
}

static void read_message(struct store *store, int64_t number, struct message_row *row)
{
	struct row found = readahead_read(postgres_of(store), READ_MESSAGES, number);

	row->reason = (uint64_t)row_integer(found, 1) % REASON_COUNT;
	row->source = row_slice(found, 2);
	row->error = row_slice(found, 3);
	row->id = row_slice(found, 4);
	row->payload = row_slice(found, 5);
}

static void add_message(struct store *store, const struct message_row *row)
{
	bool is_new = !row->attempt && !row->lease && !row->reason && !row->error.size;

	WRITE(store, is_new ? ADD_NEW_MESSAGES : ADD_MESSAGES, { row->number }, { row->due },
	      { row->ttl }, { .bytes = row->queue }, { .bytes = row->id },
	      { .bytes = row->payload }, { row->history }, { row->attempt }, { row->lease },
	      { row->lease_end }, { row->reason }, { .bytes = row->source },
	      { .bytes = row->error }, { row->run });
}

static void lease_message(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			  int64_t lease_end)
{
	WRITE(store, LEASE_MESSAGES, { number }, { attempt }, { lease }, { lease_end },
	      { store->run });
}

static void return_message(struct store *store, int64_t number, int64_t due, int64_t ttl,
			   enum history history)
{
	WRITE(store, RETURN_MESSAGES, { number }, { due }, { ttl }, { history });
}

static void set_error(struct store *store, int64_t number, struct slice error)
{
	WRITE(store, SET_ERRORS, { number }, { .bytes = error });
	readahead_note_change(postgres_of(store), READ_MESSAGES, number);
}

static void move_message(struct store *store, int64_t number, const struct message_row *to)
{
	WRITE(store, MOVE_MESSAGES, { number }, { to->number }, { to->due }, { to->reason },
	      { .bytes = to->queue }, { .bytes = to->source }, { to->history });
}

static struct slice read_key_name(struct store *store, int64_t number)
{
	return row_slice(readahead_read(postgres_of(store), READ_KEY_NAMES, number), 1);
}

static struct slice read_key_value(struct store *store, int64_t number)
{
	return row_slice(readahead_read(postgres_of(store), READ_KEY_VALUES, number), 1);
}

static void add_key(struct store *store, const struct key_row *row)
{
	WRITE(store, ADD_KEYS, { row->number }, { row->expires }, { .bytes = row->name },
	      { .bytes = row->value });
}

static void expire_key(struct store *store, int64_t number, int64_t expires)
{
	WRITE(store, EXPIRE_KEYS, { number }, { expires });
}

void rows_get_schedule(struct row found, struct schedule_row *row)
{
	row->number = row_integer(found, 0);
	row->next = row_integer(found, 1);
	row->planned = row_integer(found, 2);
	row->ran = row_slice(found, 3);
	row->queue = row_slice(found, 4);
	row->expression = row_slice(found, 5);
	row->zone = row_slice(found, 6);
	row->id = row_slice(found, 7);
	row->payload = row_slice(found, 8);
}

static void read_schedule(struct store *store, int64_t number, struct schedule_row *row)
{
	rows_get_schedule(readahead_read(postgres_of(store), READ_SCHEDULES, number), row);
	row->number = number;
}

static void write_schedule(struct store *store, enum statement which,
			   const struct schedule_row *row)
{
	WRITE(store, which, { row->number }, { row->next }, { row->planned }, { .bytes = row->ran },
	      { .bytes = row->queue }, { .bytes = row->id }, { .bytes = row->expression },
	      { .bytes = row->zone }, { .bytes = row->payload });
}

static void add_schedule(struct store *store, const struct schedule_row *row)
{
	write_schedule(store, ADD_SCHEDULES, row);
}

static void advance_schedule(struct store *store, const struct schedule_row *row)
{
	write_schedule(store, ADVANCE_SCHEDULES, row);
	readahead_note_change(postgres_of(store), READ_SCHEDULES, row->number);
}

static void delete_item(struct store *store, enum item_kind kind, int64_t number, bool has_body)
{
	WRITE(store, FIRST_DELETE + kind, { number });
}

static void put_queue(struct store *store, const struct queue_row *row)
{
	WRITE(store, PUT_QUEUES, { .bytes = row->name }, { .bytes = row->dead_letter },
	      { row->ttl }, { row->max_length }, { row->max_attempts }, { row->dropped },
	      { row->backoff_first }, { row->backoff_max }, { row->paused }, { row->purged_below });
}

static void delete_queue(struct store *store, struct slice name)
{
	WRITE(store, DELETE_QUEUES, { .bytes = name });
}

const struct row_operations postgres_rows = {
	.set_number_limit = set_number_limit,
	.expect = readahead_expect,
	.read_message = read_message,
	.add_message = add_message,
	.lease_message = lease_message,
	.return_message = return_message,
	.set_error = set_error,
	.move_message = move_message,
	.read_key_name = read_key_name,
	.read_key_value = read_key_value,
	.add_key = add_key,
	.expire_key = expire_key,
	.read_schedule = read_schedule,
	.add_schedule = add_schedule,
	.advance_schedule = advance_schedule,
	.delete_item = delete_item,
	.put_queue = put_queue,
	.delete_queue = delete_queue,
};
