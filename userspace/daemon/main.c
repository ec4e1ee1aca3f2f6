// SPDX-License-Identifier: MIT
/*
 * twheeld: a durable delay queue that speaks RESP. Each layer uses only those below it.
 *
 *	net/		libuv and sockets
 *	service/	sharing time and commits among clients
 *	commands/	what each request does
 *	client/		each client's buffers and state
 *	protocol/	RESP
 *	db/		the rules, and a timer for each delay
 *	store/		SQLite or PostgreSQL
 */
#include "net/server.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

static void report_fallback(const struct twheel *timers)
{
	int error = twheel_fallback_error(timers);

	if (twheel_get_backend(timers) != TWHEEL_BACKEND_KERNEL)
		report("using the in-process back end: %s",
		       error ? twheel_strerror(error) : "TWHEEL_BACKEND asks for it");
}

static bool serve(struct settings *settings)
{
	bool served;
	struct db *db;

	settings->store.standing_by = server_stand_by;
	do {
		db = db_open(&settings->store);
		if (!db)
			return false;
		if (!settings->store.reopening)
			report_fallback(db->timers);
		settings->store.reopening = db->store->lost;
		served = settings->store.reopening || server_run(db, settings);
		db_close(db);
	} while (served && settings->store.reopening);
	return served;
}

int main(int argc, char **argv)
{
	static struct settings settings;
	sigset_t hangup;

	if (!settings_parse(&settings, argc, argv)) {
		fputs("Try 'twheeld --help'.\n", stderr);
		return 2;
	}
	/* A vanished client or a limit on file size is an error to handle, not a reason to die. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A SIGHUP that comes during the start stays pending until the daemon can act on it. */
	sigemptyset(&hangup);
	sigaddset(&hangup, SIGHUP);
	sigprocmask(SIG_BLOCK, &hangup, NULL);
	/* Merging freed blocks in bulk would stall the loop. Large blocks go back to the kernel. */
	mallopt(M_MXFAST, 0);
	mallopt(M_MMAP_THRESHOLD, MIB);
	/* Transparent huge pages waste memory, and the loop stalls while the kernel forms them. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (settings.action == ACTION_REPAIR)
		return !store_repair(&settings.store);
	if (settings.action == ACTION_ACCEPT)
		return !store_accept(&settings.store);
	if (settings.action == ACTION_BACK_UP)
		return !store_back_up(&settings.store, settings.backup);
	if (settings.action == ACTION_COPY)
		return !store_copy(&settings.store);
	return !serve(&settings);
}
