// SPDX-License-Identifier: MIT
/*
 * Leader election, and the commits with which a leader proves that it still leads.
 *
 * The daemon that gets an advisory lock leads, and writes its token to the table meta. Every
 * transaction checks that token first, so only one daemon can commit even if two believe that they
 * hold the lock.
 *
 * A reply that follows no write is protected by a lease instead. A committed heartbeat lets the
 * leader reply until LEADER_LEASE_MS after that heartbeat began, and a new leader waits for longer
 * than that before it serves. A heartbeat is a write, so it also fails on a primary whose
 * synchronous replica has been promoted.
 *
 * A leader that is frozen or cut off keeps its session, and so the lock. A standby that sees no
 * statement from it for MAX_SILENCE_MS ends that session. Watching only the heartbeats would not
 * do, since one command can read for longer than that.
 */
#include "internal.h"

#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#define LEADER_LEASE_MS 500
#define TAKEOVER_DELAY_MS (2 * LEADER_LEASE_MS)
#define MAX_SILENCE_MS 8000
#define TRY_INTERVAL_MS 100
#define WATCH_INTERVAL_MS 1000

_Static_assert(LEADER_LEASE_MS < STORE_HEARTBEAT_MS, "each idle commit must be a heartbeat");

static const char no_replica[] =
	"the URL names several hosts, but no replica is synchronous, so a failover would lose confirmed writes; set synchronous_standby_names, or accept that with --sync everysec";

struct standby {
	uint32_t lock_key[2];
	int64_t pid; /* of the leader's session, or 0 */
	int64_t progress; /* changes with each of the leader's statements and heartbeats */
	int64_t watched_ms, changed_ms; /* when those two were last read, and last differed */
	char logged_why[400];
};

/* A lease must also run out while the machine is suspended, and this clock counts that time. */
static int64_t now_ms(void)
{
	return clock_ms(CLOCK_BOOTTIME);
}

/*
 * Returns whether the result of READ_STATUS allows this daemon to lead, and frees it. The database
 * read its clock at any time since @asked_ms, so a slow answer must not pass for a wrong clock.
 */
static bool check_status(struct postgres *pg, struct row status, int64_t asked_ms)
{
	int64_t answered_ms = clock_ms(CLOCK_REALTIME), database_ms = row_integer(status, 0);
	bool has_replica = row_integer(status, 1);

	if (!succeeded(status))
		return false;
	if (database_ms < MIN(asked_ms, answered_ms) - MAX_CLOCK_SKEW_MS)
		return session_fail(pg, "this machine's clock is over 2 s ahead of the database's");
	if (database_ms > MAX(asked_ms, answered_ms) + MAX_CLOCK_SKEW_MS)
		return session_fail(pg, "this machine's clock is over 2 s behind the database's");
	return has_replica || !pg->needs_replica || session_fail(pg, no_replica);
}

/* A role without pg_read_all_stats sees that there are replicas, but not their state. */
static bool may_lead(struct postgres *pg)
{
	static const char replicas[] = "SELECT count(*) FROM pg_stat_replication\n"
				       " WHERE coalesce(sync_state, 'sync') IN ('sync', 'quorum')";
	int64_t asked_ms = clock_ms(CLOCK_REALTIME);

	if (!check_status(pg, session_query(pg, "%s", statement_texts[READ_STATUS].sql), asked_ms))
		return false;
	return !pg->needs_replica || take_integer(session_query(pg, "%s", replicas)) ||
	       (!pg->broken && session_fail(pg, no_replica));
}

static void watch_leader(struct postgres *pg, struct standby *standby)
{
	int64_t watched_ms = now_ms();
	/* The time of the last statement is NULL on a server that does not track activities. */
	struct row holder = session_query(
		pg,
		"SELECT max(pid)::bigint, extract(epoch FROM max(query_start))::bigint\n"
		" FROM pg_locks JOIN pg_stat_activity USING (pid)\n"
		" WHERE datname = current_database() AND locktype = 'advisory' AND granted\n"
		" AND (classid, objid, objsubid) = (%u, %u, 2)",
		standby->lock_key[0], standby->lock_key[1]);
	int64_t beat = take_integer(session_query(pg, "SELECT beat FROM meta"));
	int64_t pid = row_integer(holder, 0), progress = row_integer(holder, 1) + beat;

	PQclear(holder.result);
	standby->watched_ms = watched_ms;
	if (!pid || pid != standby->pid || progress != standby->progress) {
		standby->pid = pid;
		standby->progress = progress;
		standby->changed_ms = now_ms();
	} else if (watched_ms - standby->changed_ms >= MAX_SILENCE_MS) {
		report("the leader of store '%s' is silent: ending its session", pg->options.name);
		if (!succeeded(session_query(pg, "SELECT pg_terminate_backend(%d)", (int)pid)))
			report("cannot end it: %s", pg->why);
		standby->pid = 0;
	}
}

static bool try_lock(struct postgres *pg, struct standby *standby)
{
	if (pg->broken || !may_lead(pg))
		return false;
	if (take_integer(session_query(pg, "SELECT pg_try_advisory_lock(%u, %u)::int::bigint",
				       standby->lock_key[0], standby->lock_key[1])))
		return true;
	if (!pg->broken && now_ms() - standby->watched_ms >= WATCH_INTERVAL_MS)
		watch_leader(pg, standby);
	return !pg->broken && session_fail(pg, "another daemon leads it");
}

static void stand_by(struct postgres *pg, struct standby *standby)
{
	if (!*standby->logged_why && pg->options.standing_by)
		pg->options.standing_by();
	if (strcmp(standby->logged_why, pg->why) != 0)
		report("standing by for store '%s': %s", pg->options.name, pg->why);
	snprintf(standby->logged_why, sizeof(standby->logged_why), "%s", pg->why);
	usleep(1000 * (pg->broken ? 3 * TRY_INTERVAL_MS : TRY_INTERVAL_MS));
	if (pg->broken) {
		standby->pid = 0;
		session_open(pg);
	}
}

bool election_take_lock(struct postgres *pg)
{
	struct standby standby = {};
	uint32_t hash[crypto_hash_sha256_BYTES / sizeof(uint32_t)];

	crypto_hash_sha256((uint8_t *)hash, (const uint8_t *)pg->schema, strlen(pg->schema));
	standby.lock_key[0] = be32toh(hash[0]) >> 1;
	standby.lock_key[1] = be32toh(hash[1]) >> 1;
	/* A deposed leader gives the standbys a head start. This also paces repeated failures. */
	if (pg->options.reopening)
		usleep(1000 * 3 * TRY_INTERVAL_MS);
	/* At the first start, standing by would hide a mistake such as a wrong password. */
	if (!session_open(pg) && !pg->options.reopening &&
	    (pg->copying || !session_may_recover(pg)))
		return report("cannot connect to PostgreSQL: %s", pg->why);
	while (!try_lock(pg, &standby)) {
		if (pg->copying)
			return report("cannot lock store '%s': %s", pg->options.name, pg->why);
		stand_by(pg, &standby);
	}
	randombytes_buf(&pg->token, sizeof(pg->token));
	return true;
}

bool election_write_token(struct postgres *pg)
{
	/* Taking the tables' locks first keeps a daemon from serving while it could not write. */
	static const char update[] =
		"DO $$ BEGIN LOCK meta, queues, messages, keys, schedules IN ROW EXCLUSIVE MODE;\n"
		" UPDATE meta SET leader = %lld; END $$";

	if (!succeeded(session_query(pg, update, (long long)pg->token)))
		return false;
	/* A leader that did not resign may go on serving until its lease ends. */
	if (!take_integer(session_query(pg, "SELECT count(*) FROM meta WHERE beat = 0")))
		pg->serve_from_ms = now_ms() + TAKEOVER_DELAY_MS;
	return true;
}

void election_wait_for_predecessor(struct postgres *pg)
{
	while (now_ms() < pg->serve_from_ms)
		usleep(10000);
}

static void send_commit(struct postgres *pg, bool with_heartbeat)
{
	int64_t started_ms = now_ms(), asked_ms = clock_ms(CLOCK_REALTIME);

	batch_begin(pg);
	/* A heartbeat always commits synchronously, which makes all earlier commits durable. */
	if (with_heartbeat)
		statement_send(pg, HEARTBEAT);
	else if (!pg->options.sync_each_commit)
		statement_send(pg, MAKE_COMMIT_ASYNC);
	statement_send(pg, COMMIT);
	/* This comes last, since emptying synchronous_standby_names ends a commit's wait. */
	statement_send(pg, READ_STATUS);
	if (check_status(pg, statements_wait(pg), asked_ms)) {
		if (with_heartbeat)
			pg->serve_until_ms = started_ms + LEADER_LEASE_MS;
	} else if (PQtransactionStatus(pg->connection) != PQTRANS_INERROR) {
		/* The commit may have been made, so neither success nor an error may be replied. */
		statements_lose_store(pg);
	}
}

void election_end_transaction(struct store *store)
{
	struct postgres *pg = postgres_of(store);
	bool with_heartbeat = now_ms() >= pg->serve_until_ms;

	batch_send_all(pg);
	if (!store->failed && (pg->begun || with_heartbeat))
		send_commit(pg, with_heartbeat);
	if (store->failed && pg->begun && !store->lost) {
		/* After an error, the server would skip a ROLLBACK in the same pipeline. */
		if (PQtransactionStatus(pg->connection) == PQTRANS_ACTIVE)
			PQclear(session_wait(pg).result);
		if (!succeeded(session_query(pg, "ROLLBACK")))
			statements_lose_store(pg);
	}
	pg->begun = false;
	readahead_end_transaction(pg);
}

/* A heartbeat count of 0 tells the next leader that it need not wait for this one's lease. */
void election_resign(struct postgres *pg)
{
	if (!succeeded(session_query(pg, "UPDATE meta SET beat = 0 WHERE leader = %lld",
				     (long long)pg->token)))
		report("cannot resign from store '%s': %s", pg->options.name, pg->why);
}
