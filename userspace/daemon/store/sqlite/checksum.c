// SPDX-License-Identifier: MIT
/*
 * Checksums of rows. SQLite checks the structure of a file, but not what its rows hold.
 *
 * A row's checksum is a sum with a term for each column. So an update can replace the terms of the
 * columns that it changes without reading the others, and a damaged row still fails afterwards. The
 * terms are part of the stored format.
 */
#include "internal.h"

#include <endian.h>
#include <sodium.h>

/* @place tells a row's columns apart. A value of 0 adds nothing. */
static uint32_t term(unsigned int place, uint64_t value)
{
	value *= 0x9e3779b97f4a7c15ULL + 2ULL * place;
	value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93ULL;
	return value >> 32;
}

static uint64_t hash(const struct store *store, struct slice slice)
{
	uint64_t result;

	crypto_shorthash_siphash24((unsigned char *)&result, (const unsigned char *)slice.data,
				   slice.size, store->secret);
	return le64toh(result);
}

/* For columns that version 1 lacked. They are NULL when empty, and so add nothing. */
static uint64_t hash_if_any(const struct store *store, struct slice slice)
{
	return slice.size ? hash(store, slice) : 0;
}

/* Each column's place is its index in @values. The statements that call amend() name them. */
static int32_t sum(const uint64_t *values, size_t count)
{
	uint32_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += term(i, values[i]);
	return (int32_t)total;
}

#define SUM(...) \
	sum((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

int32_t checksum_of_meta(int64_t number_limit, const struct meta *meta)
{
	return SUM(number_limit, meta->copied, meta->needs_log, meta->stamp, meta->old_stamp,
		   meta->new_stamp);
}

int32_t checksum_of_queue(const struct store *store, const struct queue_row *row)
{
	return SUM(hash(store, row->name), row->ttl, row->max_length, row->max_attempts,
		   row->dropped, hash(store, row->dead_letter), row->backoff_first,
		   row->backoff_max, row->paused, row->purged_below);
}

int32_t checksum_of_message(const struct store *store, const struct message_row *row)
{
	return SUM(row->number, row->due, row->ttl, row->reason, hash(store, row->queue), row->body,
		   hash(store, row->id), hash(store, row->payload), hash_if_any(store, row->source),
		   hash_if_any(store, row->error), row->undelivered);
}

int32_t checksum_of_lease(int64_t attempt, int64_t lease, int64_t lease_end, int64_t run)
{
	return SUM(attempt, lease, lease_end, run);
}

int32_t checksum_of_key(const struct store *store, const struct key_row *row)
{
	return SUM(row->number, row->expires, row->body, hash(store, row->name),
		   hash(store, row->value));
}

int32_t checksum_of_schedule(const struct store *store, const struct schedule_row *row)
{
	return SUM(row->number, row->next, hash(store, row->queue), hash(store, row->id),
		   hash(store, row->expression), hash(store, row->zone), hash(store, row->payload),
		   row->planned, row->ran[0].from, row->ran[0].to, row->ran[1].from,
		   row->ran[1].to);
}

static uint64_t value_of(const struct store *store, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_BLOB)
		return sqlite3_value_int64(value);
	return hash(store, value_slice(value));
}

/* In SQL: amend(checksum, place, old value, new value, ...) */
static void amend(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct store *store = sqlite3_user_data(context);
	uint32_t total = sqlite3_value_int(arguments[0]);

	for (int i = 1; i + 2 < count; i += 3) {
		unsigned int place = sqlite3_value_int(arguments[i]);

		total -= term(place, value_of(store, arguments[i + 1]));
		total += term(place, value_of(store, arguments[i + 2]));
	}
	sqlite3_result_int(context, (int32_t)total);
}

bool checksum_define_amend(struct sqlite *db)
{
	return !sqlite3_create_function(db->sql, "amend", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
					&db->store, amend, NULL, NULL);
}
