// SPDX-License-Identifier: MIT
/*
 * Each connection has a thread that reads requests, workers finish them, and the scheduler's
 * thread times them out. Whoever ends a request's time-out answers it: its callback, the worker
 * whose twheel_prevent() succeeds, or the shutdown that is handed it. So answering needs no lock.
 */
#include "server.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "../check.h"

#define WORKERS 4
#define MAX_JOBS 1000000
#define MAX_WAIT_MS 3600000

struct server {
	struct twheel_sched *timeouts;
	struct twheel_sched *jobs; /* a delay queue, which plays the back end */
	pthread_t workers[WORKERS];
	pthread_mutex_t lock; /* over @readers */
	pthread_cond_t reader_left;
	int readers;
};

struct connection {
	struct server *server;
	FILE *input;
	int fd;
	uint64_t idle_timeout;
	atomic_int holders; /* its reader, its idle time-out and its requests' time-outs */
};

struct request {
	struct connection *connection;
	unsigned long id;
};

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

static void drop_connection(struct connection *connection, int holds)
{
	if (atomic_fetch_sub(&connection->holders, holds) > holds)
		return;
	fclose(connection->input);
	free(connection);
}

/* Never waits, so a client that does not read is cut off and holds up no other. */
static void say(struct connection *connection, const char *line)
{
	ssize_t size = strlen(line);

	if (send(connection->fd, line, size, MSG_DONTWAIT | MSG_NOSIGNAL) != size)
		shutdown(connection->fd, SHUT_RDWR);
}

static void say_outcome(const struct request *request, const char *outcome)
{
	char line[64];

	snprintf(line, sizeof(line), "%lu %s\n", request->id, outcome);
	say(request->connection, line);
}

static void answer(struct request *request, const char *outcome)
{
	say_outcome(request, outcome);
	drop_connection(request->connection, 1);
	free(request);
}

static void on_request_timeout(struct twheel_sched *sched, const struct twheel_task *task)
{
	answer(task->arg, "timeout");
}

/* Its reader meets the end of the input. */
static void hang_up(struct connection *connection)
{
	shutdown(connection->fd, SHUT_RD);
	drop_connection(connection, 1);
}

static void on_idle_timeout(struct twheel_sched *sched, const struct twheel_task *task)
{
	hang_up(task->arg);
}

/* A job is only the handle of its time-out, which is harmless once the request is gone. */
static void *work(void *arg)
{
	struct server *server = arg;
	struct twheel_task job, timeout;
	int taken;

	while ((taken = twheel_sched_take(server->jobs, &job, 1, TWHEEL_NEVER)) != -ESHUTDOWN) {
		if (taken != 1)
			continue;
		if (twheel_sched_get(server->timeouts, *(uint64_t *)job.arg, &timeout) ==
			    TWHEEL_PENDING &&
		    twheel_prevent(server->timeouts, timeout.handle))
			answer(timeout.arg, "done");
		free(job.arg);
	}
	return NULL;
}

static void begin(struct connection *connection, unsigned long id, int64_t wait_ns)
{
	struct request *request = allocate(sizeof(*request));
	struct server *server = connection->server;
	uint64_t *timeout = allocate(sizeof(*timeout));
	int error;

	*request = (struct request){ connection, id };
	connection->holders++;
	error = twheel_sched_after(server->timeouts, REQUEST_TIMEOUT_NS, on_request_timeout,
				   request, timeout);
	if (!error)
		error = twheel_sched_put(server->jobs, wait_ns, timeout, NULL);
	if (!error)
		return;
	if (!*timeout || twheel_prevent(server->timeouts, *timeout)) {
		say_outcome(request, error == -ESHUTDOWN ? "shutdown" : "busy");
		connection->holders--;
		free(request);
	}
	free(timeout);
}

static void parse(struct connection *connection, const char *line)
{
	char *space, *end;
	unsigned long id = strtoul(line, &space, 10), wait_ms = strtoul(space, &end, 10);

	if (end == space || end[strspn(end, " \r")] != '\n' || wait_ms > MAX_WAIT_MS)
		say(connection, "error: expected ID MILLISECONDS, up to an hour\n");
	else
		begin(connection, id, wait_ms * TWHEEL_MSEC);
}

static void count_readers(struct server *server, int change)
{
	pthread_mutex_lock(&server->lock);
	server->readers += change;
	pthread_cond_signal(&server->reader_left);
	pthread_mutex_unlock(&server->lock);
}

static void *read_requests(void *arg)
{
	struct connection *connection = arg;
	struct server *server = connection->server;
	char line[256];

	while (fgets(line, sizeof(line), connection->input)) {
		int idle = twheel_sched_reset(server->timeouts, connection->idle_timeout,
					      IDLE_TIMEOUT_NS);

		parse(connection, line);
		if (idle != TWHEEL_PENDING)
			break;
		/* The rest of a line that is too long is no request. */
		while (strlen(line) == sizeof(line) - 1 && !strchr(line, '\n') &&
		       fgets(line, sizeof(line), connection->input))
			;
	}
	drop_connection(connection, 1 + twheel_prevent(server->timeouts, connection->idle_timeout));
	count_readers(server, -1);
	return NULL;
}

void server_admit(struct server *server, int fd)
{
	struct connection *connection = allocate(sizeof(*connection));
	pthread_t reader;

	*connection = (struct connection){ server, fdopen(fd, "r"), fd, 0, 2 };
	if (!connection->input)
		err(1, "fdopen");
	check(twheel_sched_after(server->timeouts, IDLE_TIMEOUT_NS, on_idle_timeout, connection,
				 &connection->idle_timeout));
	count_readers(server, 1);
	check(-pthread_create(&reader, NULL, read_requests, connection));
	pthread_detach(reader);
}

static struct twheel_sched *new_sched(struct twheel_manual *manual, enum twheel_sched_mode mode,
				      uint64_t max_tasks)
{
	struct twheel_config config = { .max_timers = max_tasks };
	struct twheel_sched *sched;

	check(manual ? twheel_manual_sched_new(&sched, manual, mode, &config) :
		       twheel_sched_new(&sched, mode, TWHEEL_BACKEND_BEST, &config));
	return sched;
}

struct server *server_start(struct twheel_manual *manual)
{
	struct server *server = allocate(sizeof(*server));

	server->timeouts = new_sched(manual, TWHEEL_SCHED_THREAD, 0);
	server->jobs = new_sched(manual, TWHEEL_SCHED_DELAY_QUEUE, MAX_JOBS);
	pthread_mutex_init(&server->lock, NULL);
	pthread_cond_init(&server->reader_left, NULL);
	for (int i = 0; i < WORKERS; i++)
		check(-pthread_create(&server->workers[i], NULL, work, server));
	return server;
}

static void end_timeout(const struct twheel_task *task, void *unused)
{
	if (task->callback == on_idle_timeout)
		hang_up(task->arg);
	else
		answer(task->arg, "shutdown");
}

static void end_job(const struct twheel_task *job, void *unused)
{
	free(job->arg);
}

void server_stop(struct server *server)
{
	twheel_sched_stop(server->timeouts, end_timeout, NULL);
	twheel_sched_stop(server->jobs, end_job, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(server->workers[i], NULL);
	/* A scheduler is freed only once nobody can call it. */
	pthread_mutex_lock(&server->lock);
	while (server->readers)
		pthread_cond_wait(&server->reader_left, &server->lock);
	pthread_mutex_unlock(&server->lock);
	twheel_sched_free(server->timeouts);
	twheel_sched_free(server->jobs);
	free(server);
}
