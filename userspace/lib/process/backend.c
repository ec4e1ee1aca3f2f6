// SPDX-License-Identifier: MIT
/*
 * The back end that runs the module's own queue inside the process. With no thread and no
 * interrupt, the wheels turn at the start of each call, and a timerfd says when to call.
 *
 * One timerfd serves three clocks by being absolute on CLOCK_REALTIME with CANCEL_ON_SET. The
 * clocks only move apart at a step or a resume; both make it readable, and it is set afresh.
 */
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../backend.h"
#include "core/call.h"

#define TICK_NS TWHEEL_MSEC
#define WHEEL_SIZE 512

/* Few enough timers that they are still in the cache when their events are read. */
#define ROUND_BUDGET 1024

/* An empty queue with more pages than this is worth a wake-up to free them. */
#define IDLE_PAGES 16

struct process_queue {
	struct twheel handle;
	unsigned int forks;

	pthread_mutex_t lock; /* over all that follows */
	struct twheel_queue *core;
	struct twheel_base base;
	int timerfd_flags;
	bool stale; /* the timerfd must be set again */
	bool held_readable; /* it was set to the past */
	bool behind; /* a wheel has work now */
	bool wakes_to_shrink;
};

/* A child that set the timerfd would set its parent's too. */
static unsigned int forks;

static void count_fork(void)
{
	forks++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

static struct process_queue *from_handle(struct twheel *handle)
{
	return container_of(handle, struct process_queue, handle);
}

struct twheel_base *twheel_base_choose(struct twheel_base *base)
{
	return base;
}

void twheel_base_book(struct twheel_base *base, enum twheel_clock clock)
{
	base->booked[clock] = base->wheels[clock].next;
	container_of(base, struct process_queue, base)->stale = true;
}

/* Gives each wheel that has work a round. Returns whether timers may still be overdue. */
static bool turn_wheels(struct process_queue *queue)
{
	struct twheel_base *base = &queue->base;
	bool overdue = false;

	queue->behind = false;
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		struct twheel_wheel *wheel = &base->wheels[clock];
		u64 cascades = base->stats.cascades;
		s64 now;

		if (wheel->next == TWHEEL_TICK_NONE)
			continue;
		now = twheel_clock_now(clock);
		if (now < twheel_tick_time(wheel->next, TICK_NS))
			continue;
		if (twheel_base_run(base, clock, now, ROUND_BUDGET)) {
			queue->behind = true;
			/* A cascade that is ahead of time can wait for later calls. */
			overdue |= wheel->cursor < (u64)now / TICK_NS ||
				   base->stats.cascades == cascades;
		}
		twheel_base_book(base, clock);
	}
	return overdue;
}

/* Reading the other clock first errs on the late side. */
static s64 to_realtime(enum twheel_clock clock, s64 time)
{
	if (time == TWHEEL_NEVER || clock == TWHEEL_REALTIME)
		return time;
	time -= twheel_clock_now(clock);
	return twheel_time_add(twheel_clock_now(TWHEEL_REALTIME), time);
}

static s64 next_wake_up(const struct process_queue *queue)
{
	s64 next = TWHEEL_NEVER;

	if (queue->wakes_to_shrink)
		next = to_realtime(TWHEEL_MONOTONIC, queue->core->shrink.due);
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		s64 time = to_realtime(clock, twheel_tick_time(queue->base.booked[clock], TICK_NS));

		next = min(next, time);
	}
	return next;
}

/* Returns 0, or -ECANCELED if a clock has stepped since the last time. */
static int set_timerfd(const struct process_queue *queue, s64 time)
{
	struct itimerspec setting = {};

	time = max(time, 1);
	if (time != TWHEEL_NEVER) {
		setting.it_value.tv_sec = sizeof(time_t) < 8 ? min(time / TWHEEL_SEC, INT_MAX) :
							       time / TWHEEL_SEC;
		setting.it_value.tv_nsec = time % TWHEEL_SEC;
	}
	return timerfd_settime(queue->handle.fd, queue->timerfd_flags, &setting, NULL) ? -errno : 0;
}

static void update_timerfd(struct process_queue *queue, bool new_edge)
{
	const struct twheel_queue *core = queue->core;
	bool shrinks = core->shrink.due && !core->count && core->pool.pages.count > IDLE_PAGES;

	queue->stale |= shrinks && !queue->wakes_to_shrink;
	queue->wakes_to_shrink = shrinks;
	if (queue->behind || twheel_queue_ready(core)) {
		struct pollfd readable = { .fd = queue->handle.fd, .events = POLLIN };
		int cancel_state;

		if (queue->held_readable && !new_edge)
			return;
		set_timerfd(queue, 0);
		/* Even that takes an interrupt, and the caller may poll before it comes. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		poll(&readable, 1, 100);
		pthread_setcancelstate(cancel_state, NULL);
		queue->held_readable = true;
	} else if (queue->stale || queue->held_readable || new_edge) {
		while (set_timerfd(queue, next_wake_up(queue)) == -ECANCELED)
			;
		queue->held_readable = false;
		queue->stale = false;
	}
}

/* Returns NULL in a child of the process that opened the queue. */
static struct process_queue *lock(struct twheel *handle)
{
	struct process_queue *queue = from_handle(handle);
	struct delayed_work *shrink = &queue->core->shrink;

	if (queue->forks != forks)
		return NULL;
	pthread_mutex_lock(&queue->lock);
	if (shrink->due && (queue->core->count || twheel_now(CLOCK_MONOTONIC) >= shrink->due)) {
		shrink->due = 0;
		shrink->work.function(&shrink->work);
	}
	return queue;
}

/* Brings every timer's state up to date, as the module's interrupts would have. */
static struct process_queue *enter(struct twheel *handle)
{
	struct process_queue *queue = lock(handle);

	while (queue && turn_wheels(queue))
		;
	return queue;
}

static int leave(struct process_queue *queue, int result)
{
	update_timerfd(queue, false);
	pthread_mutex_unlock(&queue->lock);
	return result;
}

static int process_submit(struct twheel *handle, const struct twheel_op *ops, unsigned int count,
			  int32_t *results)
{
	struct process_queue *queue = enter(handle);
	struct twheel_call call = {};
	s32 unwanted[TWHEEL_CHUNK];
	unsigned int done = 0;

	if (!queue)
		return -ECHILD;
	call.queue = queue->core;
	while (done < count) {
		unsigned int wanted = min(count - done, TWHEEL_CHUNK);
		s32 *states = results ? results + done : unwanted;
		unsigned int applied = twheel_call_submit(&call, ops + done, states, wanted);

		done += applied;
		if (applied < wanted)
			return leave(queue, done ? (int)done : states[0]);
	}
	return leave(queue, done);
}

static int process_read(struct twheel *handle, struct twheel_event *events, unsigned int count,
			bool may_block)
{
	struct iov_iter to = { (char *)events, count * sizeof(*events) };
	struct process_queue *queue = lock(handle);
	unsigned int done;
	bool overdue = true;

	if (!queue)
		return -ECHILD;
	done = twheel_queue_read(queue->core, &to);
	while (done < count && overdue) {
		overdue = turn_wheels(queue);
		done += twheel_queue_read(queue->core, &to);
	}
	/* After a short read, an edge-triggered caller waits for the descriptor to change. */
	update_timerfd(queue, done < count);
	pthread_mutex_unlock(&queue->lock);
	return done;
}

static int process_get(struct twheel *handle, struct twheel_op *op)
{
	struct process_queue *queue = enter(handle);

	return queue ? leave(queue, twheel_queue_get(queue->core, op)) : -ECHILD;
}

static int process_list(struct twheel *handle, uint64_t *cursor, struct twheel_op *ops,
			unsigned int count)
{
	struct iov_iter to = { (char *)ops, count * sizeof(*ops) };
	struct process_queue *queue = enter(handle);
	u64 place;
	int listed;

	if (!queue)
		return -ECHILD;
	if (!cursor)
		return leave(queue, twheel_queue_take(queue->core, &to));
	place = *cursor;
	listed = twheel_queue_list(queue->core, &to, &place);
	*cursor = place;
	return leave(queue, listed);
}

static int process_configure(struct twheel *handle, const struct twheel_config *config)
{
	struct process_queue *queue = enter(handle);

	return queue ? leave(queue, twheel_queue_configure(queue->core, config)) : -ECHILD;
}

static int process_info(struct twheel *handle, struct twheel_info *info)
{
	struct process_queue *queue = enter(handle);

	if (!queue)
		return -ECHILD;
	twheel_queue_info(queue->core, info, NULL);
	return leave(queue, 0);
}

static int process_set_eventfd(struct twheel *handle, int eventfd)
{
	return -EOPNOTSUPP;
}

static int process_map_cells(struct twheel *handle, uint32_t count, int64_t **cells)
{
	*cells = (int64_t *)from_handle(handle)->core->cells.pages[0];
	return 0;
}

static void process_close(struct twheel *handle)
{
	struct process_queue *queue = from_handle(handle);

	if (handle->fd >= 0)
		close(handle->fd);
	/* A child's copy may be half-way through another thread's call. */
	if (queue->forks != forks && pthread_mutex_trylock(&queue->lock))
		return;
	if (queue->core)
		twheel_queue_destroy(queue->core);
	twheel_base_destroy(&queue->base);
	free(queue);
}

static const struct twheel_backend_ops process_ops = {
	.kind = TWHEEL_BACKEND_PROCESS,
	.submit = process_submit,
	.read = process_read,
	.get = process_get,
	.list = process_list,
	.configure = process_configure,
	.info = process_info,
	.set_eventfd = process_set_eventfd,
	.map_cells = process_map_cells,
	.close = process_close,
};

int twheel_process_open(struct twheel **handle)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct process_queue *queue = calloc(1, sizeof(*queue));
	int error;

	if (!queue)
		return -ENOMEM;
	pthread_once(&once, watch_forks);
	queue->forks = forks;
	pthread_mutex_init(&queue->lock, NULL);
	queue->handle.ops = &process_ops;
	queue->handle.fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	error = queue->handle.fd < 0 ? -errno :
				       twheel_base_init(&queue->base, 0, TICK_NS, WHEEL_SIZE);
	if (!error)
		error = twheel_queue_create(&queue->core, &queue->base);
	if (error) {
		process_close(&queue->handle);
		return error;
	}
	queue->timerfd_flags = TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET;
	/* Sandboxes that emulate the kernel may lack the flag. */
	if (set_timerfd(queue, TWHEEL_NEVER) == -EINVAL)
		queue->timerfd_flags = TFD_TIMER_ABSTIME;
	*handle = &queue->handle;
	return 0;
}
