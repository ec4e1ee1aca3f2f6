// SPDX-License-Identifier: MIT
/* Reading and writing single rows. */
#include "internal.h"

#define WRITE(store, which, ...) \
	transaction_write(sqlite_of(store), which, (const struct value[]){ __VA_ARGS__ })

/* What a row has in place of the bytes that are in its body. */
static struct value blob_unless(int64_t body, struct slice bytes)
{
	return blob(body ? slice_of("") : bytes);
}

static void set_number_limit(struct store *store, int64_t limit)
{
	WRITE(store, SET_NUMBER_LIMIT, integer(limit));
}

/* Returns the number of the body, or 0 if the row needs none. */
static int64_t add_body(struct store *store, int64_t number, struct slice name,
			struct slice content)
{
	if (!store_needs_body(name, content))
		return 0;
	WRITE(store, ADD_BODY, integer(number), blob(name), blob(content));
	reserve_note_large_row(sqlite_of(store));
	return number;
}

/* This does not flush the pending range, so one statement can still delete the owners. */
static void delete_body(struct sqlite *db, enum statement which, int64_t owner)
{
	transaction_begin(db);
	transaction_flush_inserts(db, owner);
	sqlite3_bind_int64(db->statements[which], 1, owner);
	sql_execute(db, db->statements[which]);
}

static void delete_row(struct sqlite *db, enum statement which, int64_t number)
{
	transaction_extend_range(db, &(struct range){ .statement = which, .first = number });
	reserve_note(db, GROWTH_DELETE, -1);
}

static void read_message(struct store *store, int64_t number, struct message_row *row)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *found;

	transaction_flush_inserts(db, number);
	found = sql_read(db, READ_MESSAGES, number);
	row->id = column_slice(found, 1);
	row->payload = column_slice(found, 2);
	row->reason = (unsigned int)sqlite3_column_int(found, 3) % REASON_COUNT;
	row->source = column_slice(found, 4);
	row->error = column_slice(found, 5);
}

static void add_message(struct store *store, const struct message_row *row)
{
	int64_t body = add_body(store, row->number, row->id, row->payload);
	const struct value values[] = {
		integer(row->number),
		integer(row->due),
		integer(row->ttl),
		integer(body),
		integer(checksum_of_new_message(store, row, body)),
		blob(row->queue),
		blob_unless(body, row->id),
		blob_unless(body, row->payload),
		integer(row->undelivered),
	};

	transaction_add_message(sqlite_of(store), values);
	reserve_note(sqlite_of(store), GROWTH_ADD, 1);
}

static void lease_message(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			  int64_t lease_end)
{
	struct range range = { LEASE_MESSAGES, number,
			       .values = { attempt, lease, lease_end, store->run } };

	transaction_extend_range(sqlite_of(store), &range);
	reserve_note(sqlite_of(store), GROWTH_UPDATE, 0);
}

static void return_message(struct store *store, int64_t number, int64_t due, int64_t ttl,
			   int64_t attempt)
{
	WRITE(store, RETURN_MESSAGE, integer(number), integer(due), integer(ttl));
}

static void set_error(struct store *store, int64_t number, struct slice error)
{
	struct sqlite *db = sqlite_of(store);

	WRITE(store, SET_ERROR, integer(number), blob(error));
	if (error.size)
		reserve_note_extra(db, &db->reserve.errors, error.size);
}

static void move_message(struct store *store, int64_t number, const struct message_row *to)
{
	WRITE(store, MOVE_MESSAGE, integer(number), integer(to->number), integer(to->due),
	      integer(to->reason), blob(to->queue), blob(to->source), integer(to->undelivered));
	reserve_note(sqlite_of(store), GROWTH_MOVE, 0);
}

static void delete_message(struct store *store, int64_t number, bool has_body)
{
	if (has_body)
		delete_body(sqlite_of(store), DELETE_MESSAGE_BODY, number);
	delete_row(sqlite_of(store), DELETE_MESSAGES, number);
}

static struct slice read_key_name(struct store *store, int64_t number)
{
	return column_slice(sql_read(sqlite_of(store), READ_KEY_NAME, number), 1);
}

static struct slice read_key_value(struct store *store, int64_t number)
{
	return column_slice(sql_read(sqlite_of(store), READ_KEY_VALUE, number), 1);
}

static void add_key(struct store *store, const struct key_row *row)
{
	int64_t body = add_body(store, row->number, row->name, row->value);

	WRITE(store, ADD_KEY, integer(row->number), integer(row->expires), integer(body),
	      integer(checksum_of_key(store, row, body)), blob_unless(body, row->name),
	      blob_unless(body, row->value));
	reserve_note(sqlite_of(store), GROWTH_ADD, 1);
}

static void expire_key(struct store *store, int64_t number, int64_t expires)
{
	WRITE(store, EXPIRE_KEY, integer(number), integer(expires));
}

static void delete_key(struct store *store, int64_t number, bool has_body)
{
	if (has_body)
		delete_body(sqlite_of(store), DELETE_KEY_BODY, number);
	delete_row(sqlite_of(store), DELETE_KEYS, number);
}

static void read_schedule(struct store *store, int64_t number, struct schedule_row *row)
{
	sqlite3_stmt *found = sql_read(sqlite_of(store), READ_SCHEDULE, number);

	row->number = number;
	row->next = sqlite3_column_int64(found, 1);
	row->planned = sqlite3_column_int64(found, 2);
	row->ran = column_slice(found, 3);
	row->queue = column_slice(found, 4);
	row->id = column_slice(found, 5);
	row->expression = column_slice(found, 6);
	row->zone = column_slice(found, 7);
	row->payload = column_slice(found, 8);
}

static void write_schedule(struct store *store, enum statement which,
			   const struct schedule_row *row)
{
	WRITE(store, which, integer(row->number), integer(row->next), integer(row->planned),
	      blob(row->ran), blob(row->queue), blob(row->id), blob(row->expression),
	      blob(row->zone), blob(row->payload));
	reserve_note_large_row(sqlite_of(store));
}

static void add_schedule(struct store *store, const struct schedule_row *row)
{
	write_schedule(store, ADD_SCHEDULE, row);
	reserve_note(sqlite_of(store), GROWTH_ADD, 1);
}

static void advance_schedule(struct store *store, const struct schedule_row *row)
{
	write_schedule(store, ADVANCE_SCHEDULE, row);
}

static void delete_schedule(struct store *store, int64_t number)
{
	delete_row(sqlite_of(store), DELETE_SCHEDULES, number);
}

static void delete_queue(struct store *store, struct slice name)
{
	WRITE(store, DELETE_QUEUE, blob(name));
}

static void put_queue(struct store *store, const struct queue_row *row)
{
	struct sqlite *db = sqlite_of(store);

	delete_queue(store, row->name);
	/* A new row that only counts or marks removed messages fits in the space that they left. */
	if (!sqlite3_changes(db->sql) && !row->dropped && !row->purged_below)
		reserve_note_extra(db, &db->reserve.policies,
				   row->name.size + row->dead_letter.size + sizeof(*row));
	reserve_note_policy(db, row);
	WRITE(store, ADD_QUEUE, blob(row->name), integer(row->ttl), integer(row->max_length),
	      integer(row->max_attempts), integer(row->dropped), blob(row->dead_letter),
	      integer(row->backoff_first), integer(row->backoff_max), integer(row->paused),
	      integer(row->purged_below));
}

const struct row_operations sqlite_rows = {
	.set_number_limit = set_number_limit,
	.read_message = read_message,
	.add_message = add_message,
	.lease_message = lease_message,
	.return_message = return_message,
	.set_error = set_error,
	.move_message = move_message,
	.delete_message = delete_message,
	.read_key_name = read_key_name,
	.read_key_value = read_key_value,
	.add_key = add_key,
	.expire_key = expire_key,
	.delete_key = delete_key,
	.read_schedule = read_schedule,
	.add_schedule = add_schedule,
	.advance_schedule = advance_schedule,
	.delete_schedule = delete_schedule,
	.put_queue = put_queue,
	.delete_queue = delete_queue,
};
