/* SPDX-License-Identifier: MIT */
/* What a database must provide to be a store, and the state that is the same for each. */
#ifndef TWHEELD_STORE_ENGINE_H
#define TWHEELD_STORE_ENGINE_H

#include "store.h"

#define STORE_APPLICATION_ID 0x74776864 /* "twhd" */

struct engine {
	const struct row_operations *rows;
	bool (*load)(struct store *store, const struct store_visitor *visitor, void *context);

	/* Commits, or rolls back if the transaction has failed or fails now. */
	void (*end_transaction)(struct store *store);
	void (*close)(struct store *store);
};

/* The first part of each engine's own state. */
struct store {
	const struct engine *engine;
	unsigned char secret[STORE_SECRET_SIZE];
	int64_t next_number, number_limit;
	int64_t run;
	uint64_t commits, round_trips;
	bool lost;
	int log_fd;

	/* The transaction */
	bool writing, failed;
	int64_t new_number_limit;
	char error[256];
};

/* How far --copy-to has got with a store in SQLite. These numbers are stored. */
enum copied {
	COPIED_NO,
	COPIED_YES,
	COPIED_MAYBE,
};

bool store_start_hashing(void);

/* Logs why, and ends the process before any reply can leave. The next start reloads the store. */
_Noreturn void store_abandon(const char *format, ...) __printf(1, 2);

/* These log why they fail. */
struct store *sqlite_open(const struct store_options *options, bool to_serve);
bool sqlite_check_nothing_left(
	const struct store_options *options); /* fails if --store would hide rows */
bool sqlite_mark_copied(struct store *store, enum copied *copied); /* gets the old value */
bool postgres_check_options(const struct store_options *options);
struct store *postgres_open(const struct store_options *options);

/* Returns an empty store that has the secret and numbers of @from, and adds messages whole. */
struct store *postgres_open_for_copy(const struct store_options *options, const struct store *from);

#endif
