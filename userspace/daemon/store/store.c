// SPDX-License-Identifier: MIT
/* Choosing the engine, numbering rows, and passing on the rest. */
#include "engine.h"

#include <errno.h>
#include <sodium.h>
#include <sys/stat.h>

#define NUMBERS_PER_RESERVATION 65536

bool store_check_options(const struct store_options *options)
{
	return !options->url || postgres_check_options(options);
}

struct store *store_open(const struct store_options *options)
{
	struct store *store;

	/* Even if the store is elsewhere, the socket may be there. */
	if (options->directory && mkdir(options->directory, 0700) && errno != EEXIST) {
		report("cannot create %s: %m", options->directory);
		return NULL;
	}
	if (options->url && options->directory && !sqlite_check_nothing_left(options))
		return NULL;
	store = options->url ? postgres_open(options) : sqlite_open(options, true);
	if (store)
		store->run = 1 + randombytes_uniform(INT32_MAX);
	return store;
}

bool store_load(struct store *store, const struct store_visitor *visitor, void *context)
{
	return store->engine->load(store, visitor, context);
}

void store_close(struct store *store)
{
	store->engine->close(store);
}

const unsigned char *store_secret(const struct store *store)
{
	return store->secret;
}

int64_t store_run(const struct store *store)
{
	return store->run;
}

int store_log_fd(const struct store *store)
{
	return store->log_fd;
}

uint64_t store_commit_count(const struct store *store)
{
	return store->commits;
}

int64_t store_new_number(struct store *store)
{
	if (store->next_number >= MAX(store->number_limit, store->new_number_limit)) {
		store->new_number_limit = store->next_number + NUMBERS_PER_RESERVATION;
		store->engine->rows->set_number_limit(store, store->new_number_limit);
	}
	return store->next_number++;
}

const char *store_commit(struct store *store)
{
	const char *error;

	store->engine->end_transaction(store);
	error = store->failed ? store->error : NULL;
	if (!error) {
		store->commits += store->writing;
		store->number_limit = MAX(store->number_limit, store->new_number_limit);
	}
	store->new_number_limit = 0;
	store->writing = false;
	store->failed = store->lost;
	return error;
}

bool store_is_lost(const struct store *store)
{
	return store->lost;
}

bool store_is_remote(const struct store *store)
{
	return store->engine->rows->expect;
}

void store_expect(struct store *store, int64_t number, size_t rough_size)
{
	if (store_is_remote(store))
		store->engine->rows->expect(store, number, rough_size);
}

uint64_t store_round_trips(const struct store *store)
{
	return store->round_trips;
}

void store_read_message(struct store *store, int64_t number, struct message_row *row)
{
	store->engine->rows->read_message(store, number, row);
}

struct slice store_read_key_name(struct store *store, int64_t number)
{
	return store->engine->rows->read_key_name(store, number);
}

struct slice store_read_key_value(struct store *store, int64_t number)
{
	return store->engine->rows->read_key_value(store, number);
}

void store_read_schedule(struct store *store, int64_t number, struct schedule_row *row)
{
	store->engine->rows->read_schedule(store, number, row);
}

void store_add_message(struct store *store, const struct message_row *row)
{
	store->engine->rows->add_message(store, row);
}

void store_lease_message(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			 int64_t lease_end)
{
	store->engine->rows->lease_message(store, number, attempt, lease, lease_end);
}

void store_return_message(struct store *store, int64_t number, int64_t due, int64_t ttl,
			  int64_t attempt)
{
	store->engine->rows->return_message(store, number, due, ttl, attempt);
}

void store_set_error(struct store *store, int64_t number, struct slice error)
{
	store->engine->rows->set_error(store, number, error);
}

void store_move_message(struct store *store, int64_t number, const struct message_row *to)
{
	store->engine->rows->move_message(store, number, to);
}

void store_delete_message(struct store *store, int64_t number, bool has_body)
{
	store->engine->rows->delete_message(store, number, has_body);
}

void store_add_key(struct store *store, const struct key_row *row)
{
	store->engine->rows->add_key(store, row);
}

void store_expire_key(struct store *store, int64_t number, int64_t expires)
{
	store->engine->rows->expire_key(store, number, expires);
}

void store_delete_key(struct store *store, int64_t number, bool has_body)
{
	store->engine->rows->delete_key(store, number, has_body);
}

void store_add_schedule(struct store *store, const struct schedule_row *row)
{
	store->engine->rows->add_schedule(store, row);
}

void store_advance_schedule(struct store *store, const struct schedule_row *row)
{
	store->engine->rows->advance_schedule(store, row);
}

void store_delete_schedule(struct store *store, int64_t number)
{
	store->engine->rows->delete_schedule(store, number);
}

void store_put_queue(struct store *store, const struct queue_row *row)
{
	store->engine->rows->put_queue(store, row);
}

void store_delete_queue(struct store *store, struct slice name)
{
	store->engine->rows->delete_queue(store, name);
}
