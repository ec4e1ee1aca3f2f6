// SPDX-License-Identifier: MIT
/* Choosing the engine, numbering rows, and ending transactions. */
#include "engine.h"

#include <errno.h>
#include <sodium.h>
#include <sys/stat.h>

#define NUMBERS_PER_RESERVATION 65536

struct store *store_open(const struct store_options *options)
{
	struct store *store;

	/* With PostgreSQL, the directory may still be needed for the socket. */
	if (options->directory && mkdir(options->directory, 0700) && errno != EEXIST) {
		report("cannot create %s: %m", options->directory);
		return NULL;
	}
	if (options->url && options->directory && !sqlite_check_nothing_left(options))
		return NULL;
	store = options->url ? postgres_open(options, NULL) : sqlite_open(options, true);
	if (store)
		store->run = 1 + randombytes_uniform(INT32_MAX);
	return store;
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
