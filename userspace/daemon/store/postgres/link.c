// SPDX-License-Identifier: MIT
/* The connection. Statements are pipelined, and no wait for the server is without a limit. */
#include "internal.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* libpq's own complaints quote the URL, or whatever part of a password it took for a host. */
bool link_check_url(const char *url)
{
	PQconninfoOption *parsed = PQconninfoParse(url, NULL);
	const char *rest = strstr(url, "://");

	PQconninfoFree(parsed);
	if (parsed && rest) {
		rest += strlen("://");
		rest += strcspn(rest, "@/");
		rest += *rest == '@';
		if (rest[strcspn(rest, "@?")] != '@')
			return true;
	}
	return report("the store's URL is not valid: %s; %s",
		      "it is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?PARAMETER=VALUE",
		      "write @ / % & in a name or password as %40 %2F %25 %26");
}

static void note_why(struct postgres *pg, const char *text)
{
	size_t size = 0;

	for (; *text && size < sizeof(pg->why) - 1; text++)
		if (!isspace((uint8_t)*text))
			pg->why[size++] = *text;
		else if (text[1] && !isspace((uint8_t)text[1]))
			pg->why[size++] = ' ';
	pg->why[size] = 0;
}

static void break_link(struct postgres *pg, const char *why)
{
	if (!pg->broken)
		note_why(pg, why);
	pg->broken = true;
}

void link_check(struct postgres *pg, bool done)
{
	if (!done)
		break_link(pg, PQerrorMessage(pg->connection));
}

/* A commit whose wait for a replica is cancelled "succeeds", with only a warning. */
static void on_notice(void *context, const PGresult *notice)
{
	const char *function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
	const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

	if (function && !strcmp(function, "SyncRepWaitForLSN"))
		break_link(context, message);
	else
		report("PostgreSQL says: %s", message);
}

/*
 * Rows are only ever found by key, whatever the tables held when a statement was planned. A server
 * that confirms commits early is overruled; one that waits for more is not.
 */
static bool configure(struct postgres *pg)
{
	return succeeded(link_ask(
		pg,
		"SELECT set_config(name, value, false) FROM (VALUES ('search_path', '\"%s\"'),\n"
		" ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),\n"
		" ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'),\n"
		" ('plan_cache_mode', 'force_generic_plan'), ('client_min_messages', 'warning'),\n"
		" ('statement_timeout', '0'), ('default_transaction_isolation', 'read committed'),\n"
		" ('synchronous_commit', CASE current_setting('synchronous_commit')\n"
		"  WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END)) AS t (name, value)",
		pg->schema));
}

bool link_connect(struct postgres *pg)
{
	/* The URL overrides what comes before it. A replica would grant the lock to anyone. */
	static const char *const names[] = { "connect_timeout", "fallback_application_name",
					     "dbname", "target_session_attrs", NULL };
	const char *const values[] = { "3", "twheeld", pg->options.url, "read-write", NULL };

	PQfinish(pg->connection);
	pg->broken = false;
	pg->connection = PQconnectdbParams(names, values, true);
	PQsetNoticeReceiver(pg->connection, on_notice, pg);
	link_check(pg, PQstatus(pg->connection) == CONNECTION_OK &&
			       !PQsetnonblocking(pg->connection, true) &&
			       PQenterPipelineMode(pg->connection));
	pg->broken = pg->broken || !configure(pg);
	return !pg->broken;
}

static void exchange_bytes(struct postgres *pg)
{
	struct pollfd server = { PQsocket(pg->connection), POLLIN, 0 };
	int unsent = PQflush(pg->connection);

	/* Sending may have read the answer. */
	if (!PQisBusy(pg->connection))
		return;
	if (unsent)
		server.events |= POLLOUT;
	if (unsent >= 0 && !poll(&server, 1, pg->patience_ms))
		break_link(pg, "the server has stopped answering");
	else
		link_check(pg, unsent >= 0 && PQconsumeInput(pg->connection));
}

static void note_error(struct postgres *pg, const PGresult *result)
{
	const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (severity && !strcmp(severity, "ERROR") && !pg->broken)
		note_why(pg, message);
	else
		break_link(pg, message ? message : PQresultErrorMessage(result));
}

PGresult *link_wait(struct postgres *pg)
{
	bool done = false, failed = false;
	PGresult *last = NULL;

	pg->unanswered = 0;
	link_check(pg, PQpipelineSync(pg->connection));
	while (!done && !pg->broken) {
		PGresult *result;

		if (PQisBusy(pg->connection)) {
			exchange_bytes(pg);
			continue;
		}
		result = PQgetResult(pg->connection);
		if (!result) {
			link_check(pg, PQstatus(pg->connection) == CONNECTION_OK);
			continue;
		}
		done = PQresultStatus(result) == PGRES_PIPELINE_SYNC;
		if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
			note_error(pg, result);
			failed = true;
		}
		PQclear(done ? result : last);
		last = done ? last : result;
	}
	if (!failed && !pg->broken)
		return last;
	PQclear(last);
	return NULL;
}

PGresult *link_ask(struct postgres *pg, const char *format, ...)
{
	va_list arguments;
	char *sql;

	va_start(arguments, format);
	if (vasprintf(&sql, format, arguments) < 0)
		out_of_memory();
	va_end(arguments);
	link_check(pg, PQsendQueryParams(pg->connection, sql, 0, NULL, NULL, NULL, NULL, true));
	free(sql);
	return link_wait(pg);
}
