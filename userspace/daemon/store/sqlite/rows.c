// SPDX-License-Identifier: MIT
/* Reading and writing single rows. */
#include "internal.h"

static sqlite3_stmt *row_writer(struct sqlite *db, enum statement which, int64_t number)
{
	sqlite3_stmt *statement = transaction_writer(db, which);

	sqlite3_bind_int64(statement, 1, number);
	return statement;
}

/* Leaves NULL for what is empty, as the rows of version 1 have. */
static void bind_if_any(sqlite3_stmt *statement, int parameter, struct slice slice)
{
	if (slice.size)
		bind_slice(statement, parameter, slice);
	else
		sqlite3_bind_null(statement, parameter);
}

static void set_number_limit(struct store *store, int64_t limit)
{
	struct sqlite *db = sqlite_of(store);

	transaction_begin(db);
	sql_execute(db, sql_bind_meta(db, limit, &db->meta));
}

/* Returns the number of the body, or 0 if none is needed. */
static int64_t add_body(struct sqlite *db, int64_t number, struct slice name, struct slice content)
{
	sqlite3_stmt *statement;

	if (!store_needs_body(name, content))
		return 0;
	statement = row_writer(db, ADD_BODY, number);
	bind_slice(statement, 2, name);
	bind_slice(statement, 3, content);
	sql_execute(db, statement);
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

/* Messages are mostly taken in the order added, and a step is cheaper than a search. */
static bool step_to_message(struct sqlite *db, int64_t number)
{
	sqlite3_stmt *statement = db->statements[READ_MESSAGES];

	return db->reading == statement && !db->store.failed &&
	       sqlite3_column_int64(statement, 0) == number - 1 &&
	       sqlite3_step(statement) == SQLITE_ROW &&
	       sqlite3_column_int64(statement, 0) == number;
}

static void read_message(struct store *store, int64_t number, struct message_row *row)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *found;

	transaction_flush_inserts(db, number);
	found = step_to_message(db, number) ? db->reading : sql_read(db, READ_MESSAGES, number);
	row->body = sqlite3_column_int64(found, 3);
	row->reason = (unsigned int)sqlite3_column_int(found, 4) % REASON_COUNT;
	row->source = column_slice(found, 5);
	row->error = column_slice(found, 6);
	if (row->body)
		found = sql_read(db, READ_BODY, row->body);
	row->id = column_slice(found, 1);
	row->payload = column_slice(found, 2);
}

static void add_message(struct store *store, const struct message_row *row)
{
	struct sqlite *db = sqlite_of(store);
	struct message_row message = *row;

	message.body = add_body(db, row->number, row->id, row->payload);
	transaction_add_message(db, &message);
	reserve_note(db, GROWTH_ADD, 1);
}

static void lease_message(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			  int64_t lease_end)
{
	int32_t sum = checksum_of_lease(attempt, lease, lease_end, 0);
	int32_t new_sum = checksum_of_lease(attempt, lease, lease_end, store->run);
	struct range range = { LEASE_MESSAGES, number,
			       .values = { attempt, lease, lease_end, sum, store->run, new_sum } };

	transaction_extend_range(sqlite_of(store), &range);
	reserve_note(sqlite_of(store), GROWTH_UPDATE, 0);
}

static void return_message(struct store *store, int64_t number, int64_t due, int64_t ttl,
			   int64_t attempt)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = row_writer(db, RETURN_MESSAGE, number);

	sqlite3_bind_int64(statement, 2, due);
	sqlite3_bind_int64(statement, 3, checksum_of_lease(attempt, 0, 0, 0));
	sqlite3_bind_int64(statement, 4, ttl);
	sql_execute(db, statement);
	reserve_note(db, GROWTH_UPDATE, 0);
}

static void set_error(struct store *store, int64_t number, struct slice error)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = row_writer(db, SET_ERROR, number);

	bind_if_any(statement, 2, error);
	sql_execute(db, statement);
	if (error.size)
		reserve_note_extra(db, &db->reserve.errors, error.size);
}

static void move_message(struct store *store, int64_t number, const struct message_row *to)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = row_writer(db, MOVE_MESSAGE, number);

	sqlite3_bind_int64(statement, 2, to->number);
	sqlite3_bind_int64(statement, 3, to->due);
	sqlite3_bind_int64(statement, 4, to->reason);
	bind_slice(statement, 5, to->queue);
	bind_if_any(statement, 6, to->source);
	sqlite3_bind_int64(statement, 7, to->undelivered);
	sql_execute(db, statement);
	reserve_note(db, GROWTH_MOVE, 0);
}

static void delete_message(struct store *store, int64_t number, bool has_body)
{
	if (has_body)
		delete_body(sqlite_of(store), DELETE_MESSAGE_BODY, number);
	delete_row(sqlite_of(store), DELETE_MESSAGES, number);
}

static struct slice read_key_name(struct store *store, int64_t number)
{
	sqlite3_stmt *found = sql_read(sqlite_of(store), READ_KEY_NAME, number);

	if (sqlite3_column_int64(found, 2))
		found = sql_read(sqlite_of(store), READ_BODY_NAME, number);
	return column_slice(found, 1);
}

static struct slice read_key_value(struct store *store, int64_t number)
{
	sqlite3_stmt *found = sql_read(sqlite_of(store), READ_KEY_VALUE, number);

	if (sqlite3_column_int64(found, 2))
		return column_slice(sql_read(sqlite_of(store), READ_BODY, number), 2);
	return column_slice(found, 1);
}

static void add_key(struct store *store, const struct key_row *row)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = row_writer(db, ADD_KEY, row->number);
	struct key_row key = *row;

	key.body = add_body(db, key.number, key.name, key.value);
	sqlite3_bind_int64(statement, 2, key.expires);
	sqlite3_bind_int64(statement, 3, key.body);
	sqlite3_bind_int64(statement, 4, checksum_of_key(store, &key));
	bind_slice(statement, 5, key.body ? (struct slice){} : key.name);
	bind_slice(statement, 6, key.body ? (struct slice){} : key.value);
	sql_execute(db, statement);
	reserve_note(db, GROWTH_ADD, 1);
}

static void expire_key(struct store *store, int64_t number, int64_t expires)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = row_writer(db, EXPIRE_KEY, number);

	sqlite3_bind_int64(statement, 2, expires);
	sql_execute(db, statement);
	reserve_note(db, GROWTH_UPDATE, 0);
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
	for (int i = 0; i < 2; i++) {
		row->ran[i].from = sqlite3_column_int64(found, 3 + 2 * i);
		row->ran[i].to = sqlite3_column_int64(found, 4 + 2 * i);
	}
	row->queue = column_slice(found, 7);
	row->id = column_slice(found, 8);
	row->expression = column_slice(found, 9);
	row->zone = column_slice(found, 10);
	row->payload = column_slice(found, 11);
}

static sqlite3_stmt *schedule_writer(struct sqlite *db, enum statement which,
				     const struct schedule_row *row)
{
	sqlite3_stmt *statement = row_writer(db, which, row->number);

	sqlite3_bind_int64(statement, 2, row->next);
	sqlite3_bind_int64(statement, 3, row->planned);
	for (int i = 0; i < 2; i++) {
		sqlite3_bind_int64(statement, 4 + 2 * i, row->ran[i].from);
		sqlite3_bind_int64(statement, 5 + 2 * i, row->ran[i].to);
	}
	return statement;
}

static void add_schedule(struct store *store, const struct schedule_row *row)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = schedule_writer(db, ADD_SCHEDULE, row);

	sqlite3_bind_int64(statement, 8, checksum_of_schedule(store, row));
	bind_slice(statement, 9, row->queue);
	bind_slice(statement, 10, row->id);
	bind_slice(statement, 11, row->expression);
	bind_slice(statement, 12, row->zone);
	bind_slice(statement, 13, row->payload);
	sql_execute(db, statement);
	reserve_note(db, GROWTH_ADD, 1);
}

static void advance_schedule(struct store *store, const struct schedule_row *row)
{
	struct sqlite *db = sqlite_of(store);

	sql_execute(db, schedule_writer(db, ADVANCE_SCHEDULE, row));
	reserve_note(db, GROWTH_UPDATE, 0);
}

static void delete_schedule(struct store *store, int64_t number)
{
	struct sqlite *db = sqlite_of(store);

	sql_execute(db, row_writer(db, DELETE_SCHEDULE, number));
	reserve_note(db, GROWTH_DELETE, -1);
}

static void delete_queue(struct store *store, struct slice name)
{
	sqlite3_stmt *statement = transaction_writer(sqlite_of(store), DELETE_QUEUE);

	bind_slice(statement, 1, name);
	sql_execute(sqlite_of(store), statement);
}

static void put_queue(struct store *store, const struct queue_row *row)
{
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *statement = db->statements[ADD_QUEUE];

	delete_queue(store, row->name);
	/* A row that counts or marks removed messages has taken their place. */
	if (!sqlite3_changes(db->sql) && !row->dropped && !row->purged_below)
		reserve_note_extra(db, &db->reserve.policies,
				   row->name.size + row->dead_letter.size + sizeof(*row));
	reserve_note(db, GROWTH_UPDATE, 0);
	reserve_note_policy(db, row);
	bind_slice(statement, 1, row->name);
	sqlite3_bind_int64(statement, 2, row->ttl);
	sqlite3_bind_int64(statement, 3, row->max_length);
	sqlite3_bind_int64(statement, 4, row->max_attempts);
	sqlite3_bind_int64(statement, 5, row->dropped);
	sqlite3_bind_int64(statement, 6, checksum_of_queue(store, row));
	bind_slice(statement, 7, row->dead_letter);
	sqlite3_bind_int64(statement, 8, row->backoff_first);
	sqlite3_bind_int64(statement, 9, row->backoff_max);
	sqlite3_bind_int64(statement, 10, row->paused);
	sqlite3_bind_int64(statement, 11, row->purged_below);
	sql_execute(db, statement);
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
