// SPDX-License-Identifier: MIT
/* Reading and writing single rows. checksum.c defines the SQL functions checksum() and amend(). */
#include "internal.h"

#define WRITE(store, sql, ...) \
	transaction_write(sqlite_of(store), sql, (const struct value[]){ __VA_ARGS__ })

/* A row that has a body leaves its own columns for those bytes empty. */
static struct value blob_unless(int64_t body, struct slice bytes)
{
	return blob(body ? slice_of("") : bytes);
}

static void set_number_limit(struct store *store, int64_t limit)
{
	WRITE(store,
	      "UPDATE meta SET number_limit = ?1, checksum = amend(checksum, 0, number_limit, ?1)",
	      integer(limit));
}

/* Returns the number of the body, or 0 if the row needs none. */
static int64_t add_body(struct store *store, int64_t number, struct slice name,
			struct slice content)
{
	if (!store_needs_body(name, content))
		return 0;
	WRITE(store, "INSERT INTO bodies VALUES (?, ?, ?)", integer(number), blob(name),
	      blob(content));
	reserve_note_large_row(sqlite_of(store));
	return number;
}

static void read_message(struct store *store, int64_t number, struct message_row *row)
{
	const char *sql = "SELECT " FULL_ID ", " FULL_PAYLOAD ", reason, source, error\n"
			  " FROM messages WHERE number = ?";
	struct sqlite *db = sqlite_of(store);
	sqlite3_stmt *found;

	transaction_flush_inserts(db, number);
	found = sql_read(db, sql, number);
	row->id = column_slice(found, 0);
	row->payload = column_slice(found, 1);
	row->reason = (unsigned int)sqlite3_column_int(found, 2) % REASON_COUNT;
	row->source = column_slice(found, 3);
	row->error = column_slice(found, 4);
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
		integer(row->history),
	};

	transaction_add_message(sqlite_of(store), values);
	reserve_note(sqlite_of(store), GROWTH_ADD, 1);
}

static void lease_message(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			  int64_t lease_end)
{
	/* Only a new attempt stores this run, ?6. An extended lease must keep its receipt. */
	const char *sql = "UPDATE messages SET attempt = ?3, lease = ?4, lease_end = ?5,\n"
			  " run = iif(attempt = ?3, run, ?6), lease_checksum = iif(attempt = ?3,\n"
			  " checksum(?3, ?4, ?5, run), checksum(?3, ?4, ?5, ?6))\n"
			  " WHERE number BETWEEN ?1 AND ?2";
	struct range range = { sql, number, .values = { attempt, lease, lease_end, store->run } };

	transaction_extend_range(sqlite_of(store), &range);
	reserve_note(sqlite_of(store), GROWTH_UPDATE, 0);
}

static void return_message(struct store *store, int64_t number, int64_t due, int64_t ttl,
			   enum history history)
{
	WRITE(store,
	      "UPDATE messages SET due = ?2, ttl = ?3, history = ?4, lease = 0, lease_end = 0,\n"
	      " lease_checksum = amend(lease_checksum, 1, lease, 0, 2, lease_end, 0),\n"
	      " checksum = amend(checksum, 1, due, ?2, 2, ttl, ?3, 10, history, ?4)\n"
	      " WHERE number = ?1",
	      integer(number), integer(due), integer(ttl), integer(history));
}

/* An empty error or source is stored as NULL, as in the rows of version 1. */
static void set_error(struct store *store, int64_t number, struct slice error)
{
	struct sqlite *db = sqlite_of(store);

	WRITE(store,
	      "UPDATE messages SET error = nullif(?2, x''),\n"
	      " checksum = amend(checksum, 9, error, nullif(?2, x'')) WHERE number = ?1",
	      integer(number), blob(error));
	if (error.size)
		reserve_note_capped(db, &db->reserve.errors, error.size);
}

static void move_message(struct store *store, int64_t number, const struct message_row *to)
{
	WRITE(store,
	      "UPDATE OR FAIL messages SET number = ?2, due = ?3, ttl = 0, reason = ?4, queue = ?5,\n"
	      " source = nullif(?6, x''), history = ?7, checksum = amend(checksum,\n"
	      " 0, number, ?2, 1, due, ?3, 2, ttl, 0, 3, reason, ?4, 4, queue, ?5,\n"
	      " 8, source, nullif(?6, x''), 10, history, ?7),\n"
	      " attempt = 0, lease = 0, lease_end = 0, run = 0, lease_checksum = 0\n"
	      " WHERE number = ?1",
	      integer(number), integer(to->number), integer(to->due), integer(to->reason),
	      blob(to->queue), blob(to->source), integer(to->history));
	reserve_note(sqlite_of(store), GROWTH_MOVE, 0);
}

static struct slice read_key_name(struct store *store, int64_t number)
{
	const char *sql = "SELECT " FULL_NAME " FROM keys WHERE number = ?";

	return column_slice(sql_read(sqlite_of(store), sql, number), 0);
}

static struct slice read_key_value(struct store *store, int64_t number)
{
	const char *sql = "SELECT " FULL_VALUE " FROM keys WHERE number = ?";

	return column_slice(sql_read(sqlite_of(store), sql, number), 0);
}

static void add_key(struct store *store, const struct key_row *row)
{
	int64_t body = add_body(store, row->number, row->name, row->value);

	WRITE(store, "INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)", integer(row->number),
	      integer(row->expires), integer(body), integer(checksum_of_key(store, row, body)),
	      blob_unless(body, row->name), blob_unless(body, row->value));
	reserve_note(sqlite_of(store), GROWTH_ADD, 1);
}

static void expire_key(struct store *store, int64_t number, int64_t expires)
{
	WRITE(store,
	      "UPDATE keys SET expires = ?2, checksum = amend(checksum, 1, expires, ?2)\n"
	      " WHERE number = ?1",
	      integer(number), integer(expires));
}

static void read_schedule(struct store *store, int64_t number, struct schedule_row *row)
{
	const char *sql = "SELECT next, planned, ran, queue, id, expression, zone, payload\n"
			  " FROM schedules WHERE number = ?";
	sqlite3_stmt *found = sql_read(sqlite_of(store), sql, number);

	row->number = number;
	row->next = sqlite3_column_int64(found, 0);
	row->planned = sqlite3_column_int64(found, 1);
	row->ran = column_slice(found, 2);
	row->queue = column_slice(found, 3);
	row->id = column_slice(found, 4);
	row->expression = column_slice(found, 5);
	row->zone = column_slice(found, 6);
	row->payload = column_slice(found, 7);
}

static void write_schedule(struct store *store, const char *sql, const struct schedule_row *row)
{
	WRITE(store, sql, integer(row->number), integer(row->next), integer(row->planned),
	      blob(row->ran), blob(row->queue), blob(row->id), blob(row->expression),
	      blob(row->zone), blob(row->payload));
	reserve_note_large_row(sqlite_of(store));
}

static void add_schedule(struct store *store, const struct schedule_row *row)
{
	write_schedule(store,
		       "INSERT INTO schedules (number, next, planned, ran, queue, id, expression,\n"
		       " zone, payload, checksum) VALUES (?, ?, ?, nullif(?, x''), ?, ?, ?, ?, ?,\n"
		       " checksum(?1, ?2, ?5, ?6, ?7, ?8, ?9, ?3, nullif(?4, x'')))",
		       row);
	reserve_note(sqlite_of(store), GROWTH_ADD, 1);
}

static void advance_schedule(struct store *store, const struct schedule_row *row)
{
	write_schedule(store,
		       "UPDATE schedules SET next = ?2, planned = ?3, ran = nullif(?4, x''),\n"
		       " checksum = amend(checksum, 1, next, ?2, 7, planned, ?3,\n"
		       " 8, ran, nullif(?4, x'')) WHERE number = ?1",
		       row);
}

static void delete_item(struct store *store, enum item_kind kind, int64_t number, bool has_body)
{
	static const struct {
		const char *range, *body;
	} deletes[] = {
		[ITEM_MESSAGE] = { "DELETE FROM messages WHERE number BETWEEN ? AND ?",
				   "DELETE FROM bodies WHERE number =\n"
				   " (SELECT body FROM messages WHERE number = ?)" },
		[ITEM_KEY] = { "DELETE FROM keys WHERE number BETWEEN ? AND ?",
			       "DELETE FROM bodies WHERE number = ?" },
		[ITEM_SCHEDULE] = { "DELETE FROM schedules WHERE number BETWEEN ? AND ?" },
	};
	struct sqlite *db = sqlite_of(store);

	/* This does not flush the pending range, so one statement can still delete many items. */
	if (has_body && deletes[kind].body) {
		transaction_begin(db);
		transaction_flush_inserts(db, number);
		sql_write(db, deletes[kind].body, &(struct value){ .integer = number });
	}
	transaction_extend_range(db,
				 &(struct range){ .sql = deletes[kind].range, .first = number });
	reserve_note(db, GROWTH_DELETE, -1);
}

static void delete_queue(struct store *store, struct slice name)
{
	WRITE(store, "DELETE FROM queues WHERE name = ?", blob(name));
}

static void put_queue(struct store *store, const struct queue_row *row)
{
	struct sqlite *db = sqlite_of(store);

	delete_queue(store, row->name);
	/* A new row that only counts or marks removed messages fits in the space that they left. */
	if (!sqlite3_changes(db->sql) && !row->dropped && !row->purged_below)
		reserve_note_capped(db, &db->reserve.policies,
				    row->name.size + row->dead_letter.size + sizeof(*row));
	reserve_note_policy(db, row);
	WRITE(store,
	      "INSERT INTO queues VALUES (?, ?, ?, ?, ?,\n"
	      " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10), ?6, ?7, ?8, ?9, ?10)",
	      blob(row->name), integer(row->ttl), integer(row->max_length),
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
