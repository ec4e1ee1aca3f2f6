// SPDX-License-Identifier: MIT
/* Reading and writing single rows. */
#include "internal.h"

/* OR FAIL spares SQLite a journal for the statement: any failure ends the transaction anyway. */
#define ADD_TO_MESSAGES \
	"INSERT OR FAIL INTO messages (number, due, ttl, body, checksum, queue, id, payload) VALUES"
#define MESSAGE_VALUES "(?, ?, ?, ?, ?, ?, ?, ?)"
#define MESSAGE_PARAMETERS 8
#define FOUR(values) values "," values "," values "," values

_Static_assert(ADDS_PER_STATEMENT == 4 * 4, "ADD_MESSAGES has that many rows");

static const char *const queries[STATEMENT_COUNT] = {
	[BEGIN] = "BEGIN",
	[COMMIT] = "COMMIT",
	[ROLLBACK] = "ROLLBACK",
	[COUNT_PAGES] = "PRAGMA page_count",
	[RESERVE_NUMBERS] = "UPDATE OR FAIL meta SET number_limit = ?, checksum = ?",
	[READ_BODY] = "SELECT number, name, content FROM bodies WHERE number = ?",
	[READ_BODY_NAME] = "SELECT number, name FROM bodies WHERE number = ?",
	[ADD_BODY] = "INSERT INTO bodies VALUES (?, ?, ?)",
	[DELETE_MESSAGE_BODY] = ("DELETE FROM bodies\n"
				 " WHERE number = (SELECT body FROM messages WHERE number = ?)"),
	[DELETE_KEY_BODY] = "DELETE FROM bodies WHERE number = ?",
	[READ_MESSAGES] = ("SELECT number, id, payload, body, reason FROM messages\n"
			   " WHERE number >= ?"),
	[ADD_MESSAGE] = (ADD_TO_MESSAGES MESSAGE_VALUES),
	[ADD_MESSAGES] = (ADD_TO_MESSAGES FOUR(FOUR(MESSAGE_VALUES))),
	[LEASE_MESSAGES] = ("UPDATE messages SET attempt = ?3, lease = ?4, lease_end = ?5,\n"
			    " lease_checksum = ?6 WHERE number BETWEEN ?1 AND ?2"),
	[RETURN_MESSAGE] = ("UPDATE messages SET due = ?2, lease = 0, lease_end = 0,\n"
			    " lease_checksum = ?3, checksum = amend(checksum, 1, due, ?2)\n"
			    " WHERE number = ?1"),
	[MOVE_MESSAGE] = ("UPDATE OR FAIL messages SET number = ?2, due = ?3, ttl = 0,\n"
			  " reason = ?4, queue = ?5, attempt = 0, lease = 0, lease_end = 0,\n"
			  " lease_checksum = 0, checksum = amend(checksum, 0, number, ?2,\n"
			  " 1, due, ?3, 2, ttl, 0, 3, reason, ?4, 4, queue, ?5) WHERE number = ?1"),
	[DELETE_MESSAGES] = "DELETE FROM messages WHERE number BETWEEN ? AND ?",
	[READ_KEY_NAME] = "SELECT number, name, body FROM keys WHERE number = ?",
	[READ_KEY_VALUE] = "SELECT number, value, body FROM keys WHERE number = ?",
	[ADD_KEY] = "INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)",
	[EXPIRE_KEY] = ("UPDATE keys SET expires = ?2,\n"
			" checksum = amend(checksum, 1, expires, ?2) WHERE number = ?1"),
	[DELETE_KEYS] = "DELETE FROM keys WHERE number BETWEEN ? AND ?",
	[READ_SCHEDULE] = "SELECT number, id, payload FROM schedules WHERE number = ?",
	[ADD_SCHEDULE] = "INSERT INTO schedules VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	[ADVANCE_SCHEDULE] = ("UPDATE schedules SET next = ?2,\n"
			      " checksum = amend(checksum, 1, next, ?2) WHERE number = ?1"),
	[DELETE_SCHEDULE] = "DELETE FROM schedules WHERE number = ?",
	[PUT_QUEUE] = "REPLACE INTO queues VALUES (?, ?, ?, ?, ?, ?, ?)",
	[DELETE_QUEUE] = "DELETE FROM queues WHERE name = ?",
};

bool store_prepare_statements(struct store *store)
{
	if (!store_define_amend(store))
		return false;
	for (int i = 0; i < STATEMENT_COUNT; i++)
		if (sqlite3_prepare_v3(store->sql, queries[i], -1, SQLITE_PREPARE_PERSISTENT,
				       &store->statements[i], NULL))
			return false;
	return true;
}

static void bind_slice(sqlite3_stmt *statement, int parameter, struct slice slice)
{
	sqlite3_bind_blob(statement, parameter, slice.size ? slice.data : "", slice.size,
			  SQLITE_STATIC);
}

/* The name and content of a row that has a body are left empty. */
static void bind_inline(sqlite3_stmt *statement, int parameter, struct slice slice, int64_t body)
{
	bind_slice(statement, parameter, body ? (struct slice){} : slice);
}

static sqlite3_stmt *row_writer(struct store *store, enum statement which, int64_t number)
{
	sqlite3_stmt *statement = store_writer(store, which);

	sqlite3_bind_int64(statement, 1, number);
	return statement;
}

static void set_column(struct store *store, enum statement which, int64_t number, int64_t value)
{
	sqlite3_stmt *statement = row_writer(store, which, number);

	sqlite3_bind_int64(statement, 2, value);
	store_execute(store, statement);
}

static sqlite3_stmt *read_row(struct store *store, enum statement which, int64_t number)
{
	sqlite3_stmt *statement = store_reader(store, which);

	store_fetch(store, statement, number);
	return statement;
}

/* Returns the number of the body, or 0 if none is needed. */
static int64_t add_body(struct store *store, int64_t number, struct slice name,
			struct slice content)
{
	sqlite3_stmt *statement;

	if (!store_needs_body(name, content))
		return 0;
	statement = row_writer(store, ADD_BODY, number);
	bind_slice(statement, 2, name);
	bind_slice(statement, 3, content);
	store_execute(store, statement);
	return number;
}

/* This leaves a run held back, so that the rows themselves can still go in one statement. */
static void delete_body(struct store *store, enum statement which, int64_t owner)
{
	store_begin(store);
	store_finish_adds(store, owner);
	sqlite3_bind_int64(store->statements[which], 1, owner);
	store_execute(store, store->statements[which]);
}

/* Messages are mostly taken in the order added, and a step is cheaper than a search. */
static bool step_to_message(struct store *store, int64_t number)
{
	sqlite3_stmt *statement = store->statements[READ_MESSAGES];

	return store->reading == statement && !store->failed &&
	       sqlite3_column_int64(statement, 0) == number - 1 &&
	       sqlite3_step(statement) == SQLITE_ROW &&
	       sqlite3_column_int64(statement, 0) == number;
}

void store_read_message(struct store *store, int64_t number, struct message_row *row)
{
	store_finish_adds(store, number);
	if (!step_to_message(store, number))
		read_row(store, READ_MESSAGES, number);
	row->body = sqlite3_column_int64(store->reading, 3);
	row->reason = (unsigned int)sqlite3_column_int(store->reading, 4) % REASON_COUNT;
	if (row->body)
		read_row(store, READ_BODY, row->body);
	row->id = column_slice(store->reading, 1);
	row->payload = column_slice(store->reading, 2);
}

static void insert_messages(struct store *store, const struct message_row *rows, size_t count)
{
	sqlite3_stmt *statement = store->statements[count == 1 ? ADD_MESSAGE : ADD_MESSAGES];

	for (size_t i = 0; i < count; i++) {
		const struct message_row *row = &rows[i];
		int base = i * MESSAGE_PARAMETERS;

		sqlite3_bind_int64(statement, base + 1, row->number);
		sqlite3_bind_int64(statement, base + 2, row->due);
		sqlite3_bind_int64(statement, base + 3, row->ttl);
		sqlite3_bind_int64(statement, base + 4, row->body);
		sqlite3_bind_int64(statement, base + 5, store_message_checksum(store, row));
		bind_slice(statement, base + 6, row->queue);
		bind_inline(statement, base + 7, row->id, row->body);
		bind_inline(statement, base + 8, row->payload, row->body);
	}
	store_execute(store, statement);
}

void store_finish_adds(struct store *store, int64_t number)
{
	struct adds *adds = &store->adds;
	size_t step = adds->count == ADDS_PER_STATEMENT ? ADDS_PER_STATEMENT : 1;

	if (!adds->count || adds->rows[0].number > number)
		return;
	for (size_t i = 0; i < adds->count; i += step)
		insert_messages(store, &adds->rows[i], step);
	adds->count = 0;
	adds->used = 0;
}

static void hold(struct adds *adds, struct slice *slice)
{
	slice->data = memcpy(adds->bytes + adds->used, slice->data, slice->size);
	adds->used += slice->size;
}

void store_add_message(struct store *store, const struct message_row *row)
{
	struct adds *adds = &store->adds;
	struct message_row *held;

	store_begin(store);
	store->adding = true;
	if (store_needs_body(row->id, row->payload) ||
	    row->queue.size + row->id.size + row->payload.size > sizeof(adds->bytes) - adds->used) {
		struct message_row alone = *row;

		store_finish_adds(store, INT64_MAX);
		alone.body = add_body(store, row->number, row->id, row->payload);
		insert_messages(store, &alone, 1);
		return;
	}
	held = &adds->rows[adds->count++];
	*held = *row;
	hold(adds, &held->queue);
	hold(adds, &held->id);
	hold(adds, &held->payload);
	if (adds->count == ADDS_PER_STATEMENT)
		store_finish_adds(store, INT64_MAX);
}

void store_lease_message(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			 int64_t lease_end)
{
	int32_t sum = store_lease_checksum(attempt, lease, lease_end);
	struct run run = { LEASE_MESSAGES, number, .values = { attempt, lease, lease_end, sum } };

	store_extend_run(store, &run);
}

void store_return_message(struct store *store, int64_t number, int64_t due, int64_t attempt)
{
	sqlite3_stmt *statement = row_writer(store, RETURN_MESSAGE, number);

	sqlite3_bind_int64(statement, 2, due);
	sqlite3_bind_int64(statement, 3, store_lease_checksum(attempt, 0, 0));
	store_execute(store, statement);
}

void store_move_message(struct store *store, int64_t number, const struct message_row *to)
{
	sqlite3_stmt *statement = row_writer(store, MOVE_MESSAGE, number);

	sqlite3_bind_int64(statement, 2, to->number);
	sqlite3_bind_int64(statement, 3, to->due);
	sqlite3_bind_int64(statement, 4, to->reason);
	bind_slice(statement, 5, to->queue);
	store_execute(store, statement);
}

void store_delete_message(struct store *store, int64_t number, bool has_body)
{
	if (has_body)
		delete_body(store, DELETE_MESSAGE_BODY, number);
	store_extend_run(store, &(struct run){ .statement = DELETE_MESSAGES, .first = number });
}

struct slice store_read_key_name(struct store *store, int64_t number)
{
	if (sqlite3_column_int64(read_row(store, READ_KEY_NAME, number), 2))
		read_row(store, READ_BODY_NAME, number);
	return column_slice(store->reading, 1);
}

struct slice store_read_key_value(struct store *store, int64_t number)
{
	if (sqlite3_column_int64(read_row(store, READ_KEY_VALUE, number), 2))
		return column_slice(read_row(store, READ_BODY, number), 2);
	return column_slice(store->reading, 1);
}

void store_add_key(struct store *store, const struct key_row *row)
{
	sqlite3_stmt *statement = row_writer(store, ADD_KEY, row->number);
	struct key_row key = *row;

	key.body = add_body(store, key.number, key.name, key.value);
	sqlite3_bind_int64(statement, 2, key.expires);
	sqlite3_bind_int64(statement, 3, key.body);
	sqlite3_bind_int64(statement, 4, store_key_checksum(store, &key));
	bind_inline(statement, 5, key.name, key.body);
	bind_inline(statement, 6, key.value, key.body);
	store_execute(store, statement);
	store->adding = true;
}

void store_expire_key(struct store *store, int64_t number, int64_t expires)
{
	set_column(store, EXPIRE_KEY, number, expires);
}

void store_delete_key(struct store *store, int64_t number, bool has_body)
{
	if (has_body)
		delete_body(store, DELETE_KEY_BODY, number);
	store_extend_run(store, &(struct run){ .statement = DELETE_KEYS, .first = number });
}

void store_read_schedule(struct store *store, int64_t number, struct schedule_row *row)
{
	sqlite3_stmt *statement = read_row(store, READ_SCHEDULE, number);

	row->id = column_slice(statement, 1);
	row->payload = column_slice(statement, 2);
}

void store_add_schedule(struct store *store, const struct schedule_row *row)
{
	sqlite3_stmt *statement = row_writer(store, ADD_SCHEDULE, row->number);

	sqlite3_bind_int64(statement, 2, row->next);
	sqlite3_bind_int64(statement, 3, store_schedule_checksum(store, row));
	bind_slice(statement, 4, row->queue);
	bind_slice(statement, 5, row->id);
	bind_slice(statement, 6, row->expression);
	bind_slice(statement, 7, row->zone);
	bind_slice(statement, 8, row->payload);
	store_execute(store, statement);
	store->adding = true;
}

void store_advance_schedule(struct store *store, int64_t number, int64_t next)
{
	set_column(store, ADVANCE_SCHEDULE, number, next);
}

void store_delete_schedule(struct store *store, int64_t number)
{
	store_execute(store, row_writer(store, DELETE_SCHEDULE, number));
}

void store_put_queue(struct store *store, const struct queue_row *row)
{
	sqlite3_stmt *statement = store_writer(store, PUT_QUEUE);

	bind_slice(statement, 1, row->name);
	sqlite3_bind_int64(statement, 2, row->ttl);
	sqlite3_bind_int64(statement, 3, row->max_length);
	sqlite3_bind_int64(statement, 4, row->max_attempts);
	sqlite3_bind_int64(statement, 5, row->dropped);
	sqlite3_bind_int64(statement, 6, store_queue_checksum(store, row));
	bind_slice(statement, 7, row->dead_letter);
	store_execute(store, statement);
}

void store_delete_queue(struct store *store, struct slice name)
{
	sqlite3_stmt *statement = store_writer(store, DELETE_QUEUE);

	bind_slice(statement, 1, name);
	store_execute(store, statement);
}
