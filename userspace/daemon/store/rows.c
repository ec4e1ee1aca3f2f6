// SPDX-License-Identifier: MIT
/* Reading and writing single rows. */
#include "internal.h"

#include <endian.h>
#include <sodium.h>

/* OR FAIL spares SQLite a journal for the statement: any failure ends the transaction anyway. */
#define ADD_TO_MESSAGES \
	"INSERT OR FAIL INTO messages (number, due, ttl, checksum, queue, id, payload) VALUES "
#define MESSAGE_VALUES "(?, ?, ?, ?, ?, ?, ?)"
#define MESSAGE_PARAMETERS 7
#define FOUR(values) values "," values "," values "," values

_Static_assert(ADDS_PER_STATEMENT == 4 * 4, "ADD_MESSAGES has that many rows");

static const char *const queries[STATEMENT_COUNT] = {
	[BEGIN] = "BEGIN",
	[COMMIT] = "COMMIT",
	[ROLLBACK] = "ROLLBACK",
	[COUNT_PAGES] = "PRAGMA page_count",
	[RESERVE_NUMBERS] = "UPDATE OR FAIL meta SET number_limit = ?",
	[READ_MESSAGES] = "SELECT number, reason, id, payload FROM messages WHERE number >= ?",
	[ADD_MESSAGE] = (ADD_TO_MESSAGES MESSAGE_VALUES),
	[ADD_MESSAGES] = (ADD_TO_MESSAGES FOUR(FOUR(MESSAGE_VALUES))),
	[LEASE_MESSAGES] = ("UPDATE messages SET attempt = ?3, lease = ?4, lease_end = ?5\n"
			    " WHERE number BETWEEN ?1 AND ?2"),
	[RETURN_MESSAGE] = ("UPDATE messages SET due = ?2, lease = 0, lease_end = 0\n"
			    " WHERE number = ?1"),
	[MOVE_MESSAGE] = ("UPDATE OR FAIL messages SET number = ?2, due = ?3, reason = ?4,\n"
			  " queue = ?5, ttl = 0, attempt = 0, lease = 0, lease_end = 0\n"
			  " WHERE number = ?1"),
	[DELETE_MESSAGES] = "DELETE FROM messages WHERE number BETWEEN ? AND ?",
	[READ_KEY_NAME] = "SELECT number, name FROM keys WHERE number = ?",
	[READ_KEY_VALUE] = "SELECT number, value FROM keys WHERE number = ?",
	[ADD_KEY] = "INSERT INTO keys VALUES (?, ?, ?, ?, ?)",
	[EXPIRE_KEY] = "UPDATE keys SET expires = ?2 WHERE number = ?1",
	[DELETE_KEYS] = "DELETE FROM keys WHERE number BETWEEN ? AND ?",
	[READ_SCHEDULE] = "SELECT number, id, payload FROM schedules WHERE number = ?",
	[ADD_SCHEDULE] = "INSERT INTO schedules VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	[ADVANCE_SCHEDULE] = "UPDATE schedules SET next = ?2 WHERE number = ?1",
	[DELETE_SCHEDULE] = "DELETE FROM schedules WHERE number = ?",
	[PUT_QUEUE] = "REPLACE INTO queues VALUES (?, ?, ?, ?, ?, ?)",
	[DELETE_QUEUE] = "DELETE FROM queues WHERE name = ?",
};

bool store_prepare_statements(struct store *store)
{
	for (int i = 0; i < STATEMENT_COUNT; i++)
		if (sqlite3_prepare_v3(store->sql, queries[i], -1, SQLITE_PREPARE_PERSISTENT,
				       &store->statements[i], NULL))
			return false;
	return true;
}

static uint64_t hash(const struct store *store, struct slice slice)
{
	uint64_t result;

	crypto_shorthash_siphash24((unsigned char *)&result, (const unsigned char *)slice.data,
				   slice.size, store->secret);
	return le64toh(result);
}

int32_t store_checksum(const struct store *store, struct slice name, struct slice content)
{
	return (int32_t)((hash(store, name) >> 32) ^ hash(store, content));
}

static void bind_slice(sqlite3_stmt *statement, int parameter, struct slice slice)
{
	sqlite3_bind_blob(statement, parameter, slice.size ? slice.data : "", slice.size,
			  SQLITE_STATIC);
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
	row->reason = (unsigned int)sqlite3_column_int(store->reading, 1) % REASON_COUNT;
	row->id = column_slice(store->reading, 2);
	row->payload = column_slice(store->reading, 3);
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
		sqlite3_bind_int64(statement, base + 4,
				   store_checksum(store, row->id, row->payload));
		bind_slice(statement, base + 5, row->queue);
		bind_slice(statement, base + 6, row->id);
		bind_slice(statement, base + 7, row->payload);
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
	if (row->queue.size + row->id.size + row->payload.size > sizeof(adds->bytes) - adds->used) {
		store_finish_adds(store, INT64_MAX);
		insert_messages(store, row, 1);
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
	struct run run = { LEASE_MESSAGES, number, .values = { attempt, lease, lease_end } };

	store_extend_run(store, &run);
}

void store_return_message(struct store *store, int64_t number, int64_t due)
{
	set_column(store, RETURN_MESSAGE, number, due);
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

void store_delete_message(struct store *store, int64_t number)
{
	store_extend_run(store, &(struct run){ .statement = DELETE_MESSAGES, .first = number });
}

struct slice store_read_key_name(struct store *store, int64_t number)
{
	return column_slice(read_row(store, READ_KEY_NAME, number), 1);
}

struct slice store_read_key_value(struct store *store, int64_t number)
{
	return column_slice(read_row(store, READ_KEY_VALUE, number), 1);
}

void store_add_key(struct store *store, const struct key_row *row)
{
	sqlite3_stmt *statement = row_writer(store, ADD_KEY, row->number);

	sqlite3_bind_int64(statement, 2, row->expires);
	sqlite3_bind_int64(statement, 3, store_checksum(store, row->name, row->value));
	bind_slice(statement, 4, row->name);
	bind_slice(statement, 5, row->value);
	store_execute(store, statement);
	store->adding = true;
}

void store_expire_key(struct store *store, int64_t number, int64_t expires)
{
	set_column(store, EXPIRE_KEY, number, expires);
}

void store_delete_key(struct store *store, int64_t number)
{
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
	sqlite3_bind_int64(statement, 3, store_checksum(store, row->id, row->payload));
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
	bind_slice(statement, 6, row->dead_letter);
	store_execute(store, statement);
}

void store_delete_queue(struct store *store, struct slice name)
{
	sqlite3_stmt *statement = store_writer(store, DELETE_QUEUE);

	bind_slice(statement, 1, name);
	store_execute(store, statement);
}
