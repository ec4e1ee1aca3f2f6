// SPDX-License-Identifier: MIT
/*
 * twheeld: a durable delay queue that speaks RESP. Each layer uses only those below it.
 *
 *	net/		libuv and sockets
 *	service/	turns, and the commits that clients share
 *	commands/	what each request does
 *	client/		each client's buffers and state
 *	protocol/	RESP
 *	db/		the rules, and a timer for each delay
 *	store/		SQLite
 */
#include "net/server.h"

#include <signal.h>
#include <sys/prctl.h>

static void mention_fallback(const struct twheel *timers)
{
	int error = twheel_fallback_error(timers);

	if (twheel_get_backend(timers) != TWHEEL_BACKEND_KERNEL)
		report("using the in-process back end: %s",
		       error ? twheel_strerror(error) : "TWHEEL_BACKEND asks for it");
}

int main(int argc, char **argv)
{
	struct settings settings;
	bool served = false;
	struct db *db;

	settings_parse(&settings, argc, argv);
	/* A vanished client or a limit on file size is an error to handle, not a reason to die. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Huge pages would round memory up, and gathering them stalls the loop. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	db = db_open(&(struct store_options){ .directory = settings.directory,
					      .sync_each_commit = settings.sync_each_commit });
	if (db) {
		mention_fallback(db->timers);
		served = server_run(db, &settings);
		db_close(db);
	}
	settings_release(&settings);
	return !served;
}
