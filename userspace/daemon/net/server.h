/* SPDX-License-Identifier: MIT */
/* The event loop: listeners, connections and the timer descriptor, around one service. */
#ifndef TWHEELD_SERVER_H
#define TWHEELD_SERVER_H

#include "../service/service.h"
#include "../settings.h"

#include <uv.h>

struct server {
	struct service service;
	uv_loop_t loop;
	uv_pipe_t unix_listener;
	uv_tcp_t tcp_listener;
	uv_poll_t timer_poll, store_poll, signal_poll;
	uv_check_t after_poll; /* runs the service after each round of reads */
	uv_idle_t busy; /* keeps the loop from sleeping */
	uv_timer_t maintenance;
	uint64_t next_drop_report_ms; /* on the loop's clock */
	int signal_fd;
	struct settings *settings;
	size_t connection_count; /* including those that are being rejected */

	/* For --metrics-port */
	struct MHD_Daemon *http;
	uv_poll_t http_poll;
	uv_timer_t http_timer;

	/* For --sync everysec */
	uv_fs_t sync_request;
	bool syncing;
	uint64_t synced_commits;
};

/*
 * Serves until SIGTERM or SIGINT, or until the store is lost, which sets settings->store.reopening.
 * Returns false, having logged why, if it could not start.
 */
bool server_run(struct db *db, struct settings *settings);

/*
 * Prepares the daemon to wait, as a standby, for the leader of its PostgreSQL store to fail. It
 * reports readiness to the service manager, and makes SIGTERM and SIGINT exit at once.
 */
void server_stand_by(void);

static inline void server_on_busy(uv_idle_t *idle)
{
}

/* Makes the service run before the loop next sleeps. */
static inline void server_stay_awake(struct server *server)
{
	uv_idle_start(&server->busy, server_on_busy);
}

/* If these fail, they log the cause. */
bool listen_on_socket(struct server *server, const char *path);
bool listen_on_port(struct server *server, const struct settings *settings);
bool http_start(struct server *server);

/* Call this only after the loop has ended. */
void http_stop(struct server *server);

void connection_accept(uv_stream_t *listener, int status);
void connection_update(struct client *client);
bool connection_has_hung_up(const struct client *client);
void connection_close_all(struct server *server);

#endif
