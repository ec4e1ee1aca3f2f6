/* SPDX-License-Identifier: MIT */
/* What the two engines and the code that chooses between them need from each other. */
#ifndef TWHEELD_STORE_ENGINE_H
#define TWHEELD_STORE_ENGINE_H

#include "store.h"

#define STORE_APPLICATION_ID 0x74776864 /* "twhd" */

/* How far --copy-to has got with a store in SQLite. These numbers are stored. */
enum copied {
	COPIED_NO,
	COPIED_YES,
	COPIED_MAYBE,
};

bool store_start_hashing(void);

/* Logs why, and ends the process before any reply can leave. The next start reloads the store. */
_Noreturn void store_abandon(const char *format, ...) __printf(1, 2);

/* The functions below log why they fail. */
struct store *sqlite_open(const struct store_options *options, bool to_serve);

/* Fails if the directory holds rows that were not copied, which --store would hide. */
bool sqlite_check_nothing_left(const struct store_options *options);

/* Stores the state in @copied, and leaves the previous state there. */
bool sqlite_mark_copied(struct store *store, enum copied *copied);

/*
 * If @from is set, this opens the target of a copy. That must be empty, and gets the secret and the
 * row numbers of @from. It then fails instead of standing by.
 */
struct store *postgres_open(const struct store_options *options, const struct store *from);

#endif
