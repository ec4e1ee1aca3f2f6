// SPDX-License-Identifier: MIT
/* The session with the server. Statements are pipelined, and every wait has a time limit. */
#include "internal.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define POOLER_PROBES 8
#define STANDBY_TIMEOUT_MS 5000
#define LEADER_TIMEOUT_MS 15000

/* The SQLSTATE codes of errors that are not the fault of any one command */
#define DIVISION_BY_ZERO "22012"
#define READ_ONLY_TRANSACTION "25006"
#define LOCK_NOT_AVAILABLE "55P03"

/*
 * libpq's own errors would show the password, since they quote the URL. An '@' or '/' that is not
 * escaped can also make libpq take a part of the password for the host, and quote that.
 */
bool session_check_url(const char *url)
{
	PQconninfoOption *parsed = PQconninfoParse(url, NULL);
	const char *tail = strstr(url, "://");

	PQconninfoFree(parsed);
	if (parsed && tail) {
		tail += strlen("://");
		tail += strcspn(tail, "@/");
		tail += *tail == '@';
		if (tail[strcspn(tail, "@?")] != '@')
			return true;
	}
	return report("the store's URL is not valid: %s; %s",
		      "it is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?PARAMETER=VALUE",
		      "write @ / % & in a name or password as %40 %2F %25 %26");
}

/* The log and replies turn the line breaks in @why into spaces. */
bool session_fail(struct postgres *pg, const char *why)
{
	snprintf(pg->why, sizeof(pg->why), "%s", why);
	return false;
}

static void break_session(struct postgres *pg, const char *why)
{
	if (!pg->broken)
		session_fail(pg, why);
	pg->broken = true;
}

void session_check(struct postgres *pg, bool ok)
{
	if (!ok)
		break_session(pg, PQerrorMessage(pg->connection));
}

/* If the wait for a replica is cancelled, PostgreSQL reports the commit as done and only warns. */
static void on_notice(void *context, const PGresult *notice)
{
	const char *function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
	const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

	if (function && !strcmp(function, "SyncRepWaitForLSN"))
		break_session(context, message);
	else
		report("PostgreSQL says: %s", message);
}

/*
 * The planner must use the primary keys even if the tables were small when it made its plan.
 * synchronous_commit is raised to "on", but never lowered. lock_timeout is shorter than our own
 * time limits, or each attempt would leave behind a session that still waits for the lock.
 */
static bool configure(struct postgres *pg)
{
	return succeeded(session_query(
		pg,
		"SELECT set_config(name, value, false) FROM (VALUES ('search_path', '\"%s\"'),\n"
		" ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),\n"
		" ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'),\n"
		" ('plan_cache_mode', 'force_generic_plan'), ('client_min_messages', 'warning'),\n"
		" ('statement_timeout', '0'), ('lock_timeout', '4s'),\n"
		" ('default_transaction_isolation', 'read committed'),\n"
		" ('synchronous_commit', CASE current_setting('synchronous_commit')\n"
		"  WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END)) AS t (name, value)",
		pg->schema));
}

/* The URL is passed as dbname, so it overrides the parameters before that one. */
static const char *const parameters[] = { "connect_timeout", "fallback_application_name", "dbname",
					  "target_session_attrs", NULL };

static bool open_connection(struct postgres *pg, const char *target)
{
	const char *const values[] = { "3", "twheeld", pg->options.url, target, NULL };

	PQfinish(pg->connection);
	pg->broken = false;
	pg->connection = PQconnectdbParams(parameters, values, true);
	PQsetNoticeReceiver(pg->connection, on_notice, pg);
	session_check(pg, PQstatus(pg->connection) == CONNECTION_OK &&
				  !PQsetnonblocking(pg->connection, true) &&
				  PQenterPipelineMode(pg->connection));
	return !pg->broken;
}

static int64_t session_pid(struct postgres *pg)
{
	return take_integer(session_query(pg, "SELECT pg_backend_pid()::bigint"));
}

/*
 * A pooler announces a process id that is not the server's. If it shares sessions, it will also
 * move this client to another session, or give this session to a second client. These probes
 * change no setting, since that would leak to the pooler's other clients.
 */
static bool shares_sessions(struct postgres *pg)
{
	struct postgres second = { .options = pg->options };
	int64_t pid = session_pid(pg);
	bool shared = false;

	if (pid == PQbackendPID(pg->connection) || pg->broken)
		return false;
	open_connection(&second, "any");
	for (int i = 0; i < POOLER_PROBES && !shared; i++)
		shared = session_pid(pg) != pid || session_pid(&second) == pid;
	PQfinish(second.connection);
	return shared && !pg->broken;
}

/* This asks libpq, since the hosts may also come from PGHOST or a service file. */
static bool has_several_hosts(PGconn *connection)
{
	PQconninfoOption *options = PQconninfo(connection);
	bool several = false;

	if (!options)
		out_of_memory();
	for (const PQconninfoOption *option = options; option->keyword; option++)
		if (!strcmp(option->keyword, "host") || !strcmp(option->keyword, "hostaddr"))
			several |= option->val && strchr(option->val, ',');
	PQconninfoFree(options);
	return several;
}

bool session_open(struct postgres *pg)
{
	/* Only the primary will do, since each replica has advisory locks of its own. */
	pg->behind_pooler = open_connection(pg, "read-write") && shares_sessions(pg);
	if (pg->behind_pooler)
		break_session(
			pg,
			"a pooler shares its sessions among clients, as PgBouncer does in transaction mode; connect directly, or use pool_mode = session");
	/* Several hosts imply failovers, and a failover loses the commits that no replica has. */
	pg->needs_replica = pg->options.sync_each_commit && has_several_hosts(pg->connection);
	pg->broken = pg->broken || !configure(pg);
	return !pg->broken;
}

bool session_may_recover(struct postgres *pg)
{
	const char *const values[] = { "3", "twheeld", pg->options.url, "any", NULL };
	struct postgres second = { .options = pg->options };
	PGPing ping = PQpingParams(parameters, values, true);
	bool accepted = ping == PQPING_OK && open_connection(&second, "any");

	PQfinish(second.connection);
	return !pg->behind_pooler &&
	       (accepted || ping == PQPING_REJECT || ping == PQPING_NO_RESPONSE);
}

/*
 * With TLS or GSSAPI, libpq may hold decrypted bytes that it has not consumed, and does not say so.
 * A quiet socket therefore proves nothing, and libpq is asked again at growing intervals.
 */
static bool wait_for_result(struct postgres *pg)
{
	int timeout_ms = pg->token ? LEADER_TIMEOUT_MS : STANDBY_TIMEOUT_MS, quiet_ms = 0;

	while (!pg->broken && PQisBusy(pg->connection)) {
		int unsent = PQflush(pg->connection);
		int wait_ms = MIN(quiet_ms + 1, timeout_ms - quiet_ms);
		short events = unsent ? POLLIN | POLLOUT : POLLIN;
		struct pollfd server = { PQsocket(pg->connection), events, 0 };

		/* PQflush() also reads, so the result may have arrived. */
		if (unsent >= 0 && PQisBusy(pg->connection))
			quiet_ms = poll(&server, 1, wait_ms) ? 0 : quiet_ms + wait_ms;
		session_check(pg, unsent >= 0 && PQconsumeInput(pg->connection));
		if (quiet_ms == timeout_ms)
			break_session(pg,
				      "the server has stopped answering, or waits for a replica");
	}
	return !pg->broken;
}

static void note_error(struct postgres *pg, const PGresult *result)
{
	const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	if (!severity || strcmp(severity, "ERROR") != 0 || !code || pg->broken)
		break_session(pg, message ? message : PQresultErrorMessage(result));
	else if (!strcmp(code, DIVISION_BY_ZERO)) /* which is how FENCE fails */
		break_session(pg,
			      "another daemon has taken over, or this machine's clock has jumped");
	else if (!strcmp(code, LOCK_NOT_AVAILABLE))
		break_session(pg, "another session holds a lock on its tables");
	else if (!strcmp(code, READ_ONLY_TRANSACTION))
		break_session(pg, message);
	else
		session_fail(pg, message);
}

struct row session_wait(struct postgres *pg)
{
	PGresult *last = NULL;
	bool failed = false;

	pg->bytes_in_flight = 0;
	session_check(pg, PQpipelineSync(pg->connection));
	while (wait_for_result(pg)) {
		PGresult *result = PQgetResult(pg->connection);

		if (!result) {
			session_check(pg, PQstatus(pg->connection) == CONNECTION_OK);
			continue;
		}
		if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
			PQclear(result);
			break;
		}
		if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
			note_error(pg, result);
			failed = true;
		}
		PQclear(last);
		last = result;
	}
	if (!failed && !pg->broken)
		return (struct row){ .result = last };
	PQclear(last);
	return (struct row){};
}

struct row session_query(struct postgres *pg, const char *format, ...)
{
	va_list arguments;
	char *sql;

	va_start(arguments, format);
	if (vasprintf(&sql, format, arguments) < 0)
		out_of_memory();
	va_end(arguments);
	session_check(pg, PQsendQueryParams(pg->connection, sql, 0, NULL, NULL, NULL, NULL, true));
	free(sql);
	return session_wait(pg);
}
