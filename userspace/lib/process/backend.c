// SPDX-License-Identifier: MIT
/*
 * The back end that runs the module's own queue inside the process. With no thread and no
 * interrupt, the wheels are run at the start of each call, and a timerfd says when to call.
 *
 * One timerfd serves three clocks by being absolute on CLOCK_REALTIME with CANCEL_ON_SET. The
 * clocks only move apart at a step or a resume; both make it readable, and it is set afresh.
 *
 * On a manual clock the timerfd is never set for a time. Whoever moves the clock runs the wheels.
 */
#include <poll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../backend.h"
#include "../fork.h"
#include "../manual.h"
#include "host.h"

#define TICK_NS TWHEEL_MSEC
#define WHEEL_SIZE 512

/* Few enough timers that they are still in the cache when their events are read. */
#define ROUND_BUDGET 1024
#define BRIEF_ROUNDS 4

/* More spare pages than this are worth a wake-up to free them. */
#define IDLE_PAGES 16

/* Of a table's memory: whole pages on any machine, and few mappings if its entries are sparse. */
#define TABLE_STRETCH (256UL << 10)

struct process_queue {
	struct twheel handle;
	struct twheel_listener listener; /* to the manual clock, if it has one */
	unsigned int forks; /* a child that set the timerfd would set its parent's too */

	pthread_mutex_t lock; /* over all that follows */
	struct twheel_host host;
	s64 wake_ups[TWHEEL_CLOCKS]; /* that the timerfd was set for */
	s64 wall_offset; /* when it was set */
	int timerfd_flags;
	bool stale; /* the timerfd must be set again */
	bool held_readable; /* it was set to the past */
	bool behind; /* a wheel has work now */
	bool stepped; /* the manual clock has, since the last read */
	bool wakes_to_shrink; /* stays set until that time, so that the wake-up gets cleared */
};

/* The core reads the time without saying for which queue, so each way into it sets this. */
static _Thread_local struct twheel_manual *current_clock FAST_TLS;

s64 twheel_shim_now(int clock)
{
	return clock_read(current_clock, clock);
}

static struct process_queue *from_handle(struct twheel *handle)
{
	return container_of(handle, struct process_queue, handle);
}

/* Gives each wheel that has work a round. Returns whether timers may still be overdue. */
static bool run_wheels(struct process_queue *queue)
{
	struct twheel_host *host = &queue->host;
	bool overdue = false;

	queue->behind = false;
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		struct twheel_wheel *wheel = &host->wheelset.wheels[clock];
		u64 cascades = host->base.stats.cascades;
		s64 now;

		if (wheel->next == TWHEEL_TICK_NONE && queue->wake_ups[clock] == TWHEEL_NEVER)
			continue;
		now = twheel_clock_now(clock);
		queue->stale |= now >= queue->wake_ups[clock];
		if (now < twheel_tick_time(wheel->next, host->wheelset.tick_ns))
			continue;
		if (twheel_host_run(host, clock, now, ROUND_BUDGET)) {
			queue->behind = true;
			/* A cascade that is ahead of time can wait for later calls. */
			overdue |= wheel->cursor < (u64)now / host->wheelset.tick_ns ||
				   host->base.stats.cascades == cascades;
		}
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

static s64 next_wake_up(struct process_queue *queue)
{
	s64 next = TWHEEL_NEVER;

	if (queue->wakes_to_shrink)
		next = to_realtime(TWHEEL_MONOTONIC, queue->host.queue.shrink.due);
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		s64 time;

		queue->wake_ups[clock] = twheel_host_next(&queue->host, clock);
		time = to_realtime(clock, queue->wake_ups[clock]);
		next = min(next, time);
	}
	return queue->handle.manual ? TWHEEL_NEVER : next;
}

/*
 * Changes when the wall clock steps, which is what cancels the timerfd. The coarse clocks give it
 * exactly, unless a tick falls between the readings, and that only costs a needless system call.
 */
static s64 read_wall_offset(void)
{
	return twheel_now(CLOCK_REALTIME_COARSE) - twheel_now(CLOCK_MONOTONIC_COARSE);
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
	const struct twheel_queue *core = &queue->host.queue;
	bool shrinks = core->shrink.due &&
		       core->pool.capacity - core->count > IDLE_PAGES * TWHEEL_POOL_PER_PAGE;

	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++)
		queue->stale |= twheel_host_next(&queue->host, clock) < queue->wake_ups[clock];
	queue->stale |= shrinks && !queue->wakes_to_shrink;
	queue->wakes_to_shrink |= shrinks;
	if (queue->behind || queue->stepped || twheel_queue_ready(core)) {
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
	} else if (queue->stale || queue->held_readable ||
		   (new_edge && queue->wall_offset != read_wall_offset())) {
		do
			queue->wall_offset = read_wall_offset();
		while (set_timerfd(queue, next_wake_up(queue)) == -ECANCELED);
		queue->held_readable = false;
		queue->stale = false;
	}
}

/* Returns NULL in a child of the process that opened the queue. */
static struct process_queue *lock(struct twheel *handle)
{
	struct process_queue *queue = from_handle(handle);
	struct delayed_work *shrink = &queue->host.queue.shrink;

	if (queue->forks != twheel_forks)
		return NULL;
	pthread_mutex_lock(&queue->lock);
	current_clock = handle->manual;
	if (shrink->due && twheel_clock_now(TWHEEL_MONOTONIC) >= shrink->due) {
		shrink->due = 0;
		queue->stale |= queue->wakes_to_shrink;
		queue->wakes_to_shrink = false;
		shrink->work.function(&shrink->work);
	}
	return queue;
}

static struct process_queue *enter_within(struct twheel *handle, unsigned int rounds)
{
	struct process_queue *queue = lock(handle);

	while (queue && run_wheels(queue) && --rounds)
		;
	return queue;
}

/* Brings every timer's state up to date, as the module's interrupts would have. */
static struct process_queue *enter(struct twheel *handle)
{
	return enter_within(handle, UINT_MAX);
}

static int leave(struct process_queue *queue, int result)
{
	update_timerfd(queue, false);
	pthread_mutex_unlock(&queue->lock);
	return result;
}

static void follow_manual_clock(struct twheel_listener *listener, bool stepped)
{
	struct process_queue *queue = container_of(listener, struct process_queue, listener);

	lock(&queue->handle);
	/* To the last cascade, so that the descriptor is readable only if something is due. */
	do
		run_wheels(queue);
	while (queue->behind);
	queue->stepped |= stepped;
	leave(queue, 0);
}

static int process_submit(struct twheel *handle, const struct twheel_op *ops, unsigned int count,
			  int32_t *results)
{
	struct process_queue *queue = enter(handle);
	struct twheel_request request = {};
	s32 unwanted[TWHEEL_CHUNK];
	unsigned int done = 0;

	if (!queue)
		return -ECHILD;
	request.queue = &queue->host.queue;
	while (done < count) {
		unsigned int wanted = min(count - done, TWHEEL_CHUNK);
		s32 *states = results ? results + done : unwanted;
		unsigned int applied = twheel_keyed_submit(&request, ops + done, states, wanted);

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
	bool overdue = true;
	unsigned int done;

	if (!queue)
		return -ECHILD;
	done = twheel_queue_read(&queue->host.queue, &to);
	while (done < count && overdue) {
		overdue = run_wheels(queue);
		done += twheel_queue_read(&queue->host.queue, &to);
	}
	queue->stepped = false;
	/* After a short read, an edge-triggered caller waits for the descriptor to change. */
	update_timerfd(queue, done < count);
	pthread_mutex_unlock(&queue->lock);
	return done;
}

static int process_get(struct twheel *handle, struct twheel_op *op)
{
	struct process_queue *queue = enter(handle);

	return queue ? leave(queue, twheel_queue_get(&queue->host.queue, op)) : -ECHILD;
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
		return leave(queue, twheel_queue_take(&queue->host.queue, &to));
	place = *cursor;
	listed = twheel_queue_list(&queue->host.queue, &to, &place);
	*cursor = place;
	return leave(queue, listed);
}

static int process_configure(struct twheel *handle, const struct twheel_config *config)
{
	struct process_queue *queue = enter(handle);

	if (!queue)
		return -ECHILD;
	if (handle->small)
		queue->host.wheel_size = TWHEEL_WHEEL_MIN_SIZE;
	return leave(queue, twheel_queue_configure(&queue->host.queue, config));
}

static int process_info(struct twheel *handle, struct twheel_info *info)
{
	struct process_queue *queue = enter(handle);

	if (!queue)
		return -ECHILD;
	twheel_queue_info(&queue->host.queue, info, NULL);
	return leave(queue, 0);
}

static int process_set_eventfd(struct twheel *handle, int eventfd)
{
	return -EOPNOTSUPP;
}

static int process_map_cells(struct twheel *handle, uint32_t count, int64_t **cells)
{
	*cells = (int64_t *)from_handle(handle)->host.queue.cells.pages[0];
	return 0;
}

/* A wheel that is still behind answers 0, which is early at worst. */
static int64_t process_due_in(struct twheel *handle)
{
	struct process_queue *queue = enter_within(handle, BRIEF_ROUNDS);
	s64 delay;

	if (!queue)
		return -ECHILD;
	delay = twheel_queue_due_in(&queue->host.queue);
	leave(queue, 0);
	return delay;
}

/* A table is mapped without access until it is used, or mlockall() would take its whole ceiling. */
static int allow_access(const struct twheel *handle, size_t start, size_t end)
{
	start -= start % TABLE_STRETCH;
	end = DIV_ROUND_UP(end, TABLE_STRETCH) * TABLE_STRETCH;
	return mprotect(handle->mapping + start, min(end, handle->mapping_size) - start,
			PROT_READ | PROT_WRITE) ?
		       -errno :
		       0;
}

static size_t entry_offset(size_t entry)
{
	return PAGE_SIZE + entry * sizeof(struct twheel_entry);
}

static int process_map_table(struct twheel *handle, struct twheel_table_layout *layout,
			     void **memory)
{
	size_t size = entry_offset(layout->entries);
	struct process_queue *queue;

	*memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (*memory == MAP_FAILED)
		return -errno;
	handle->mapping = *memory;
	handle->mapping_size = size;
	queue = lock(handle);
	return leave(queue, allow_access(handle, 0, PAGE_SIZE) ?:
				    twheel_table_setup(&queue->host.queue, layout, *memory));
}

static int process_reserve_entries(struct twheel *handle, uint32_t first, uint32_t count)
{
	struct process_queue *queue = lock(handle);
	size_t end = entry_offset((size_t)first + count);
	int error;

	if (!queue)
		return -ECHILD;
	error = end > TABLE_STRETCH ? allow_access(handle, entry_offset(first), end) : 0;
	return leave(queue, error ?: twheel_table_reserve(&queue->host.queue, first, count));
}

/* A bounded round, so that arming never waits for a whole burst. */
static int process_flush_table(struct twheel *handle, int64_t deadline)
{
	struct process_queue *queue = lock(handle);

	if (!queue)
		return -ECHILD;
	run_wheels(queue);
	return leave(queue, twheel_table_flush(&queue->host.queue, deadline));
}

static void process_close(struct twheel *handle)
{
	struct process_queue *queue = from_handle(handle);

	/* Leaving may free the clock. */
	if (handle->manual)
		twheel_manual_unlisten(handle->manual, &queue->listener);
	current_clock = NULL;
	if (handle->fd >= 0)
		close(handle->fd);
	/* A child's copy may be half-way through another thread's call. */
	if (queue->forks != twheel_forks && pthread_mutex_trylock(&queue->lock))
		return;
	twheel_queue_destroy(&queue->host.queue);
	if (handle->mapping)
		munmap(handle->mapping, handle->mapping_size);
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
	.due_in = process_due_in,
	.map_table = process_map_table,
	.reserve_entries = process_reserve_entries,
	.flush_table = process_flush_table,
	.close = process_close,
};

int twheel_process_open(struct twheel **handle, struct twheel_manual *manual)
{
	struct process_queue *queue = calloc(1, sizeof(*queue));
	int error;

	if (!queue)
		return -ENOMEM;
	current_clock = manual;
	queue->forks = twheel_forks_watch();
	pthread_mutex_init(&queue->lock, NULL);
	queue->handle.ops = &process_ops;
	queue->handle.fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	error = queue->handle.fd < 0 ? -errno : 0;
	twheel_host_init(&queue->host, TICK_NS, WHEEL_SIZE);
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++)
		queue->wake_ups[clock] = TWHEEL_NEVER;
	queue->wall_offset = read_wall_offset();
	queue->timerfd_flags = TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET;
	/* Sandboxes that emulate the kernel may lack the flag. */
	if (manual || set_timerfd(queue, TWHEEL_NEVER) == -EINVAL)
		queue->timerfd_flags = TFD_TIMER_ABSTIME;
	if (!error && manual) {
		queue->handle.manual = manual;
		queue->listener.moved = follow_manual_clock;
		error = twheel_manual_listen(manual, &queue->listener);
	}
	if (error) {
		process_close(&queue->handle);
		return error;
	}
	*handle = &queue->handle;
	return 0;
}
