// SPDX-License-Identifier: MIT
/* Choosing the engine, numbering rows, and ending transactions. */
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

const struct row_operations *store_rows(const struct store *store)
{
	return store->engine->rows;
}
