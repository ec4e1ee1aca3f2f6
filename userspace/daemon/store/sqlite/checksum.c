// SPDX-License-Identifier: MIT
/*
 * Checksums of rows. SQLite checks the structure of a file, but not what its rows hold.
 *
 * A row's checksum is a sum with a term for each column. So an update can replace the terms of the
 * columns that it changes without reading the others, and a damaged row still fails afterwards. The
 * terms are part of the stored format. A column's place in the sum is its position in the queries
 * of scan.c. A message's lease has a checksum of its own, so one statement can lease many rows.
 */
#include "internal.h"

#include <endian.h>
#include <sodium.h>

/* A value of 0 adds nothing, so a new column leaves the checksums of older rows valid. */
uint32_t checksum_term(unsigned int place, uint64_t value)
{
	value *= 0x9e3779b97f4a7c15ULL + 2ULL * place;
	value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93ULL;
	return value >> 32;
}

uint64_t checksum_hash(const struct store *store, struct slice bytes)
{
	uint64_t result;

	crypto_shorthash_siphash24((unsigned char *)&result, (const unsigned char *)bytes.data,
				   bytes.size, store->secret);
	return le64toh(result);
}

/* Messages and keys are added so often that the SQL function would cost a tenth more. */
int32_t checksum_of_new_message(const struct store *store, const struct message_row *row,
				int64_t body)
{
	return checksum_term(0, row->number) + checksum_term(1, row->due) +
	       checksum_term(2, row->ttl) + checksum_term(4, checksum_hash(store, row->queue)) +
	       checksum_term(5, body) + checksum_term(6, checksum_hash(store, row->id)) +
	       checksum_term(7, checksum_hash(store, row->payload)) +
	       checksum_term(10, row->history);
}

int32_t checksum_of_key(const struct store *store, const struct key_row *row, int64_t body)
{
	return checksum_term(0, row->number) + checksum_term(1, row->expires) +
	       checksum_term(2, body) + checksum_term(3, checksum_hash(store, row->name)) +
	       checksum_term(4, checksum_hash(store, row->value));
}

static uint32_t term_of(sqlite3_context *context, unsigned int place, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_BLOB)
		return checksum_term(place, sqlite3_value_int64(value));
	return checksum_term(place, checksum_hash(sqlite3_user_data(context), value_slice(value)));
}

/* In SQL: checksum(value at place 0, value at place 1, ...) */
static void checksum(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	uint32_t total = 0;

	for (int i = 0; i < count; i++)
		total += term_of(context, i, arguments[i]);
	sqlite3_result_int(context, (int32_t)total);
}

/* In SQL: amend(checksum, place, old value, new value, ...) */
static void amend(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	uint32_t total = sqlite3_value_int(arguments[0]);

	for (int i = 1; i + 2 < count; i += 3) {
		unsigned int place = sqlite3_value_int(arguments[i]);

		total -= term_of(context, place, arguments[i + 1]);
		total += term_of(context, place, arguments[i + 2]);
	}
	sqlite3_result_int(context, (int32_t)total);
}

bool checksum_define_functions(struct sqlite *db)
{
	return sql_define(db, "checksum", checksum) && sql_define(db, "amend", amend);
}
