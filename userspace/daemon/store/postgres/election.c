// SPDX-License-Identifier: MIT
/*
 * Becoming the leader, and proving to be it still.
 *
 * The lock fences writes. Replies that only read are fenced by time: none leaves more than TERM_MS
 * after the start of a heartbeat that was committed, and a successor first waits for longer than
 * that. A heartbeat is a write, so it also fails on a primary whose replica has been promoted.
 *
 * A leader that is frozen or cut off keeps its session, and so the lock. A standby that sees no
 * statement from it for SILENCE_MS ends that session. Heartbeats alone would not do, since one
 * command can read for longer.
 */
#include "internal.h"

#include <sodium.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define TERM_MS 500
#define SUCCESSION_MS (2 * TERM_MS)
#define SILENCE_MS 8000
#define TRY_INTERVAL_MS 100
#define LOOK_INTERVAL_MS 1000
#define STANDBY_PATIENCE_MS 5000
#define LEADER_PATIENCE_MS 15000

_Static_assert(TERM_MS < STORE_HEARTBEAT_MS, "each tick of an idle leader must beat");

/* What a standby knows */
struct standby {
	uint32_t key[2]; /* of the lock */
	int64_t pid, beat, asked;
	int64_t looked_ms, changed_ms;
	char said[400];
};

/* This clock runs on while the machine is suspended. */
static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Returns 0 if there is no answer. */
static int64_t integer_of(PGresult *result)
{
	int64_t value = PQntuples(result) ? field_integer(result, 0, 0) : 0;

	PQclear(result);
	return value;
}

static void say_once(struct postgres *pg, struct standby *standby, const char *why)
{
	if (!*standby->said && pg->options.standing_by)
		pg->options.standing_by();
	if (strcmp(standby->said, why) != 0)
		report("standing by for store '%s': %s", pg->options.name, why);
	snprintf(standby->said, sizeof(standby->said), "%s", why);
}

static void watch_leader(struct postgres *pg, struct standby *standby)
{
	static const char holder[] =
		"FROM pg_locks l, pg_database d WHERE locktype = 'advisory' AND granted\n"
		" AND objsubid = 2 AND l.database = d.oid AND datname = current_database()";
	static const char last_statement[] =
		"SELECT extract(epoch FROM query_start)::bigint FROM pg_stat_activity";
	int64_t looked_ms = now_ms(), pid, beat, asked;

	pid = integer_of(link_ask(pg, "SELECT pid::bigint %s AND classid = %u AND objid = %u",
				  holder, standby->key[0], standby->key[1]));
	beat = integer_of(link_ask(pg, "SELECT beat FROM meta"));
	/* This is 0 on a server that does not track activities. */
	asked = integer_of(link_ask(pg, "%s WHERE pid = %d", last_statement, (int)pid));
	standby->looked_ms = looked_ms;
	if (!pid || pid != standby->pid || beat != standby->beat || asked != standby->asked) {
		standby->pid = pid;
		standby->beat = beat;
		standby->asked = asked;
		standby->changed_ms = now_ms();
	} else if (looked_ms - standby->changed_ms >= SILENCE_MS) {
		report("the leader of store '%s' is silent: ending its session", pg->options.name);
		if (!succeeded(link_ask(pg, "SELECT pg_terminate_backend(%d)", (int)pid)))
			report("cannot end it: %s", pg->why);
		standby->pid = 0;
	}
}

static bool try_lock(struct postgres *pg, const struct standby *standby)
{
	return integer_of(link_ask(pg, "SELECT pg_try_advisory_lock(%u, %u)::int::bigint",
				   standby->key[0], standby->key[1]));
}

static void stand_by(struct postgres *pg, struct standby *standby)
{
	say_once(pg, standby, pg->broken ? pg->why : "another daemon leads");
	usleep(1000 * (pg->broken ? 3 * TRY_INTERVAL_MS : TRY_INTERVAL_MS));
	if (pg->broken) {
		standby->pid = 0;
		link_connect(pg);
	} else if (now_ms() - standby->looked_ms >= LOOK_INTERVAL_MS) {
		watch_leader(pg, standby);
	}
}

bool election_take_lock(struct postgres *pg, bool wait)
{
	struct standby standby = {};
	uint32_t hash[crypto_hash_sha256_BYTES / sizeof(uint32_t)];

	crypto_hash_sha256((uint8_t *)hash, (const uint8_t *)pg->schema, strlen(pg->schema));
	standby.key[0] = be32toh(hash[0]) >> 1;
	standby.key[1] = be32toh(hash[1]) >> 1;
	pg->patience_ms = STANDBY_PATIENCE_MS;
	/* A first failure is most likely a mistake, which waiting would hide. */
	if (!link_connect(pg))
		return report("cannot connect to PostgreSQL: %s", pg->why);
	while (!try_lock(pg, &standby)) {
		if (!wait)
			return report("cannot lock store '%s': %s", pg->options.name,
				      pg->broken ? pg->why : "a daemon leads it");
		stand_by(pg, &standby);
	}
	pg->patience_ms = LEADER_PATIENCE_MS;
	pg->beat_ms = now_ms() - TERM_MS;
	return true;
}

void election_note_predecessor(struct postgres *pg)
{
	pg->serve_from_ms = now_ms() + SUCCESSION_MS;
}

void election_outwait_predecessor(struct postgres *pg)
{
	while (now_ms() < pg->serve_from_ms)
		usleep(10000);
}

static void send_commit(struct postgres *pg, bool beating)
{
	int64_t started_ms = now_ms();

	batch_begin(pg);
	/* A heartbeat always waits for the disk, and so for every commit before it. */
	if (beating)
		statement_send(pg, BEAT, 0, NULL, NULL);
	else if (!pg->options.sync_each_commit)
		statement_send(pg, DO_NOT_WAIT, 0, NULL, NULL);
	statement_send(pg, COMMIT, 0, NULL, NULL);
	if (succeeded(statements_wait(pg))) {
		if (beating)
			pg->beat_ms = started_ms;
	} else if (PQtransactionStatus(pg->connection) != PQTRANS_INERROR) {
		store_abandon("%s; the last commit may or may not last", pg->store.error);
	}
}

void election_end_transaction(struct store *store)
{
	struct postgres *pg = postgres_of(store);
	bool beating = now_ms() - pg->beat_ms >= TERM_MS;

	batch_send_all(pg);
	if (!store->failed && (pg->begun || beating))
		send_commit(pg, beating);
	if (store->failed && pg->begun) {
		/* An error would have the server skip all else up to the next wait. */
		if (PQtransactionStatus(pg->connection) == PQTRANS_ACTIVE)
			PQclear(statements_wait(pg));
		statement_send(pg, ROLLBACK, 0, NULL, NULL);
		if (!succeeded(statements_wait(pg)))
			store_abandon("cannot roll back: %s", pg->why);
	}
	pg->begun = false;
	readahead_end_transaction(pg);
}

void election_resign(struct postgres *pg)
{
	if (!succeeded(link_ask(pg, "UPDATE meta SET beat = 0")))
		report("cannot resign from store '%s': %s", pg->options.name, pg->why);
}
