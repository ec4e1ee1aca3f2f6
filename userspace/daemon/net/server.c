// SPDX-License-Identifier: MIT
#include "server.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <unistd.h>

/* A remote store's heartbeat, --sync everysec and the retry of a stalled queue share a period. */
#define MAINTENANCE_INTERVAL_MS STORE_HEARTBEAT_MS
#define DROP_LOG_INTERVAL_MS 10000
#define SPARE_DESCRIPTORS 48

static void close_handle(uv_handle_t *handle, void *unused)
{
	if (!uv_is_closing(handle))
		uv_close(handle, NULL);
}

/* Between the loop's callbacks everything is committed, so there is nothing to finish. */
static void stop(struct server *server)
{
	connection_close_all(server);
	uv_walk(&server->loop, close_handle, NULL);
}

static void on_synced(uv_fs_t *request)
{
	struct server *server = request->loop->data;

	/* The kernel may have dropped the dirty pages, so a retry would only seem to work. */
	if (request->result < 0) {
		report("cannot sync the store: %s", uv_strerror(request->result));
		_Exit(1);
	}
	uv_fs_req_cleanup(request);
	server->syncing = false;
}

static bool needs_sync(const struct server *server)
{
	const struct store *store = server->service.shared.db->store;

	return !store->is_remote && !server->settings->store.sync_each_commit &&
	       server->synced_commits != store->commits;
}

static void on_maintenance(uv_timer_t *timer)
{
	struct server *server = timer->loop->data;
	struct db *db = server->service.shared.db;

	if (needs_sync(server) && !server->syncing) {
		server->syncing = true;
		server->synced_commits = db->store->commits;
		uv_fs_fdatasync(&server->loop, &server->sync_request, db->store->log_fd, on_synced);
	}
	db_retry_stalled(db);
	/* Every iteration ends in a commit, so this is also a remote store's heartbeat. */
	server_stay_awake(server);
}

/* The timer runs only while it has work, so that an idle daemon never wakes. */
static void schedule_maintenance(struct server *server)
{
	const struct db *db = server->service.shared.db;

	if (!db->store->is_remote && !needs_sync(server) && TAILQ_EMPTY(&db->stalled) &&
	    !db->drops.total)
		uv_timer_stop(&server->maintenance);
	else if (!uv_is_active((uv_handle_t *)&server->maintenance))
		uv_timer_start(&server->maintenance, on_maintenance, MAINTENANCE_INTERVAL_MS,
			       MAINTENANCE_INTERVAL_MS);
}

static void on_store_files_changed(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->loop->data;

	store_check_files(server->service.shared.db->store);
}

static void on_timers_expired(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->loop->data;

	/* Timers have a commit of their own, so that no client's failure can delay them. */
	service_expire(&server->service);
}

static void on_after_poll(uv_check_t *check)
{
	struct server *server = check->loop->data;
	struct db *db = server->service.shared.db;

	service_run(&server->service);
	if (db->drops.total && uv_now(&server->loop) >= server->next_drop_report_ms) {
		db_report_drops(db);
		server->next_drop_report_ms = uv_now(&server->loop) + DROP_LOG_INTERVAL_MS;
	}
	schedule_maintenance(server);
	server->settings->store.reopening = db->store->lost;
	if (db->store->lost)
		stop(server);
	else if (service_is_busy(&server->service))
		server_stay_awake(server);
	else
		uv_idle_stop(&server->busy);
}

/* Sends @state as sd_notify(3) does, if a service manager listens. */
static void notify_manager(const char *state)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	int fd;

	if (!path || strlen(path) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		address.sun_path[0] = 0;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	sendto(fd, state, strlen(state), 0, (const void *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(path));
	close(fd);
}

static void exit_cleanly(int number)
{
	_Exit(0);
}

void server_stand_by(void)
{
	signal(SIGTERM, exit_cleanly);
	signal(SIGINT, exit_cleanly);
	notify_manager("READY=1");
}

static void reload(struct server *server)
{
	const struct settings *settings = server->settings;
	bool read = !settings->password_file || settings_read_password(server->settings);

	server->service.shared.password = settings->password;
	service_review_schedules(&server->service);
	server_stay_awake(server);
	if (!read)
		report("SIGHUP: rereading the zone rules, and keeping the old password");
	else
		report("SIGHUP: rereading the zone rules%s",
		       settings->password_file ? ", and the password was reread" : "");
}

static void on_signal(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->loop->data;
	struct signalfd_siginfo signal;

	if (read(server->signal_fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGHUP)
		reload(server);
	else
		stop(server);
}

/* Returns how many clients the new limit allows. */
static size_t raise_descriptor_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	/* If the hard limit allows, leave more spare descriptors, for timer shards and scrapes. */
	limit.rlim_cur = MIN(limit.rlim_max, MAX_CLIENTS + 2 * SPARE_DESCRIPTORS);
	setrlimit(RLIMIT_NOFILE, &limit);
	return MIN(MAX(limit.rlim_cur, SPARE_DESCRIPTORS + 1) - SPARE_DESCRIPTORS, MAX_CLIENTS);
}

static bool start(struct server *server, const struct settings *settings)
{
	struct store *store = server->service.shared.db->store;
	uv_loop_t *loop = &server->loop;
	int error = uv_poll_init(loop, &server->timer_poll, server->service.shared.db->poll_fd);

	if (error)
		return report("cannot watch the timers: %s", uv_strerror(error));
	uv_poll_start(&server->timer_poll, UV_READABLE, on_timers_expired);
	uv_check_init(loop, &server->after_poll);
	uv_check_start(&server->after_poll, on_after_poll);
	uv_idle_init(loop, &server->busy);
	uv_timer_init(loop, &server->maintenance);
	if (!store->is_remote && !uv_poll_init(loop, &server->store_poll, store->watch_fd))
		uv_poll_start(&server->store_poll, UV_READABLE, on_store_files_changed);
	/* Loading the store may have left a backlog. */
	server_stay_awake(server);
	if (server->signal_fd < 0 || uv_poll_init(loop, &server->signal_poll, server->signal_fd))
		return report("cannot watch for signals: %m");
	uv_poll_start(&server->signal_poll, UV_READABLE, on_signal);
	/* The Unix socket is opened last, so that its existence shows that the ports are open. */
	if ((settings->metrics_port && !http_start(server)) ||
	    (settings->port && !listen_on_port(server, settings)) ||
	    (settings->socket && !listen_on_socket(server, settings->socket)))
		return false;
	if (!settings->socket)
		report("ready on %s port %d", settings->bind, settings->port);
	else if (settings->port)
		report("ready on %s and %s port %d", settings->socket, settings->bind,
		       settings->port);
	else
		report("ready on %s", settings->socket);
	notify_manager("READY=1");
	return true;
}

bool server_run(struct db *db, struct settings *settings)
{
	struct server server = {
		.service.shared.db = db,
		.service.shared.password = settings->password,
		.service.shared.sync_each_commit = settings->store.sync_each_commit,
		.service.shared.port = settings->port,
		.service.shared.max_clients = raise_descriptor_limit(),
		.service.shared.has_hung_up = connection_has_hung_up,
		.settings = settings,
		.service.update = connection_update,
	};
	int error = uv_loop_init(&server.loop);
	sigset_t signals, old_mask;
	bool started;

	if (error)
		return report("cannot start the event loop: %s", uv_strerror(error));
	server.loop.data = &server;
	service_init(&server.service);
	db_report_contents(db, &settings->store);
	/*
	 * Signals stay blocked, and are read from a descriptor. So a signal that comes just as the
	 * store is lost is still pending when the daemon begins to stand by.
	 */
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, &old_mask);
	server.signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	started = start(&server, settings);
	if (!started)
		stop(&server);
	uv_run(&server.loop, UV_RUN_DEFAULT);
	db_report_drops(db);
	uv_loop_close(&server.loop);
	http_stop(&server);
	service_release(&server.service);
	close(server.signal_fd);
	/* If the daemon is exiting, a second signal must not kill it before the store is closed. */
	if (settings->store.reopening) {
		server_stand_by();
		pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	}
	return started;
}
