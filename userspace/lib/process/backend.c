// SPDX-License-Identifier: MIT
/*
 * The back end that runs the module's own code inside the process. There is no thread and no
 * interrupt, so the wheels are run at the start of each call, and a timerfd tells the program when
 * to call.
 *
 * One timerfd serves all three clocks. It is set for an absolute time on CLOCK_REALTIME, with
 * TFD_TIMER_CANCEL_ON_SET. The clocks move apart only when the wall clock is set or the machine
 * resumes. Both make the timerfd readable, and it is then set again.
 *
 * On a manual clock the timerfd is never set for a future time. Instead, the thread that moves the
 * clock runs the wheels.
 */
#include <poll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../backend.h"
#include "../manual.h"
#include "host.h"

#define TICK_NS TWHEEL_MSEC
#define WHEEL_SIZE 512

/*
 * A round is one run of a wheel. It is short enough that its timers are still in the cache when
 * their events are read.
 */
#define ROUND_BUDGET 1024
#define DUE_IN_ROUNDS 4

/* More spare pages than this are worth a wake-up to free them. */
#define MAX_SPARE_PAGES 16

/*
 * A table's memory is made accessible in units of this size. They are whole pages on any machine,
 * and large enough that sparse entries do not make many mappings.
 */
#define TABLE_ACCESS_UNIT (256UL << 10)

struct process_queue {
	struct twheel handle;
	struct twheel_listener listener; /* to the manual clock, if it has one */

	pthread_mutex_t lock; /* guards all that follows */
	struct twheel_host host;
	void *table_memory; /* or NULL */
	size_t table_size;
	s64 wake_ups[TWHEEL_CLOCKS]; /* on each clock, the time that the timerfd was set for */
	s64 wall_offset; /* read_wall_offset() when the timerfd was set */
	int timerfd_flags;
	bool timerfd_stale; /* the timerfd must be set again */
	bool forced_readable; /* the timerfd was set for a time in the past */
	bool has_work; /* a wheel needs another round now */
	bool stepped; /* the manual clock was stepped since the last read */
	bool wakes_to_shrink; /* the timerfd is also set for giving memory back */
};

/* The core reads the time without naming a queue, so this is set before each call into it. */
static _Thread_local struct twheel_manual *current_clock FAST_TLS;

s64 twheel_shim_now(int clock)
{
	return clock_read(current_clock, clock);
}

static struct process_queue *from_handle(const struct twheel *handle)
{
	return container_of(handle, struct process_queue, handle);
}

/* Gives each wheel that has work a round. Returns whether timers may still be overdue. */
static bool run_wheels(struct process_queue *queue)
{
	struct twheel_host *host = &queue->host;
	bool overdue = false;

	queue->has_work = false;
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		struct twheel_wheel *wheel = &host->wheelset.wheels[clock];
		u64 cascades = host->base.stats.cascades;
		s64 now;

		if (wheel->next == TWHEEL_TICK_NONE && queue->wake_ups[clock] == TWHEEL_NEVER)
			continue;
		now = twheel_clock_now(clock);
		queue->timerfd_stale |= now >= queue->wake_ups[clock];
		if (now < twheel_tick_time(wheel->next, host->wheelset.tick_ns))
			continue;
		if (twheel_host_run(host, clock, now, ROUND_BUDGET)) {
			queue->has_work = true;
			/* A cascade that is ahead of time can wait for later calls. */
			overdue |= wheel->cursor < (u64)now / host->wheelset.tick_ns ||
				   host->base.stats.cascades == cascades;
		}
	}
	return overdue;
}

/* Reads @clock first, so that the time between the two readings can only make the result later. */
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
 * The result changes when the wall clock is set, which also cancels the timerfd. The coarse clocks
 * give the offset exactly, unless a tick falls between the readings, and that only costs a needless
 * system call.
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

/*
 * Makes the timerfd readable now if there is work, and otherwise at the next wake-up. @new_edge says
 * that the caller may be about to wait with EPOLLET, and so needs the descriptor to change.
 */
static void update_timerfd(struct process_queue *queue, bool new_edge)
{
	const struct twheel_queue *core = &queue->host.queue;
	bool shrinks = core->shrink.due &&
		       core->pool.capacity - core->count > MAX_SPARE_PAGES * TWHEEL_POOL_PER_PAGE;

	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++)
		queue->timerfd_stale |= twheel_host_next(&queue->host, clock) <
					queue->wake_ups[clock];
	queue->timerfd_stale |= shrinks && !queue->wakes_to_shrink;
	queue->wakes_to_shrink |= shrinks;
	if (queue->has_work || queue->stepped || twheel_queue_ready(core)) {
		struct pollfd readable = { .fd = queue->handle.fd, .events = POLLIN };
		int cancel_state;

		if (queue->forced_readable && !new_edge)
			return;
		set_timerfd(queue, 0);
		/* Even a past time needs an interrupt. Wait for it, since the caller may poll. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		poll(&readable, 1, 100);
		pthread_setcancelstate(cancel_state, NULL);
		queue->forced_readable = true;
	} else if (queue->timerfd_stale || queue->forced_readable ||
		   (new_edge && queue->wall_offset != read_wall_offset())) {
		do
			queue->wall_offset = read_wall_offset();
		while (set_timerfd(queue, next_wake_up(queue)) == -ECANCELED);
		queue->forced_readable = false;
		queue->timerfd_stale = false;
	}
}

/* Locks the queue, and gives its spare memory back if the time for that has come. */
static void lock(struct process_queue *queue)
{
	struct delayed_work *shrink = &queue->host.queue.shrink;

	pthread_mutex_lock(&queue->lock);
	current_clock = queue->handle.manual;
	if (shrink->due && twheel_clock_now(TWHEEL_MONOTONIC) >= shrink->due) {
		shrink->due = 0;
		queue->timerfd_stale |= queue->wakes_to_shrink;
		queue->wakes_to_shrink = false;
		shrink->work.function(&shrink->work);
	}
}

static void unlock(struct process_queue *queue, bool new_edge)
{
	update_timerfd(queue, new_edge);
	pthread_mutex_unlock(&queue->lock);
}

/* Expires the timers that are due, as the module's interrupts would have. */
static void catch_up(struct process_queue *queue, unsigned int max_rounds)
{
	while (run_wheels(queue) && --max_rounds)
		;
}

static void follow_manual_clock(struct twheel_listener *listener, bool stepped)
{
	struct process_queue *queue = container_of(listener, struct process_queue, listener);

	lock(queue);
	/* Finish every cascade, so that the descriptor is readable only if something is due. */
	do
		run_wheels(queue);
	while (queue->has_work);
	queue->stepped |= stepped;
	unlock(queue, false);
}

static int process_read(struct twheel *handle, struct twheel_event *events, unsigned int count,
			bool may_block)
{
	struct iov_iter to = { (char *)events, count * sizeof(*events) };
	struct process_queue *queue = from_handle(handle);
	bool overdue = true;
	unsigned int done;

	lock(queue);
	done = twheel_queue_read(&queue->host.queue, &to);
	while (done < count && overdue) {
		overdue = run_wheels(queue);
		done += twheel_queue_read(&queue->host.queue, &to);
	}
	queue->stepped = false;
	/* After a short read, an edge-triggered caller waits for the descriptor to change. */
	unlock(queue, done < count);
	return done;
}

static int submit(struct twheel_queue *core, const struct twheel_submit *batch)
{
	const struct twheel_op *ops = (void *)(uintptr_t)batch->ops;
	s32 *results = (void *)(uintptr_t)batch->results;
	struct twheel_request request = { .queue = core };
	s32 discarded[TWHEEL_CHUNK];
	unsigned int done = 0;

	while (done < batch->count) {
		unsigned int wanted = min(batch->count - done, TWHEEL_CHUNK);
		s32 *states = results ? results + done : discarded;
		unsigned int applied = twheel_keyed_submit(&request, ops + done, states, wanted);

		done += applied;
		if (applied < wanted)
			return done ? (int)done : states[0];
	}
	return done;
}

static int list_timers(struct twheel_queue *core, struct twheel_list *list)
{
	struct iov_iter to = { (char *)(uintptr_t)list->ops,
			       list->count * sizeof(struct twheel_op) };

	if (list->flags & TWHEEL_LIST_TAKE)
		return twheel_queue_take(core, &to);
	return twheel_queue_list(core, &to, &list->cursor);
}

/* A table has no access rights until it is used, or mlockall() would fault all of it in. */
static int allow_access(const struct process_queue *queue, size_t start, size_t end)
{
	start -= start % TABLE_ACCESS_UNIT;
	end = min(DIV_ROUND_UP(end, TABLE_ACCESS_UNIT) * TABLE_ACCESS_UNIT, queue->table_size);
	if (mprotect(queue->table_memory + start, end - start, PROT_READ | PROT_WRITE))
		return -errno;
	return 0;
}

static size_t entry_offset(size_t entry)
{
	return PAGE_SIZE + entry * sizeof(struct twheel_entry);
}

static int set_up_table(struct process_queue *queue, struct twheel_table_layout *layout)
{
	size_t size = entry_offset(layout->entries);
	void *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
			    0);

	if (memory == MAP_FAILED)
		return -errno;
	queue->table_memory = memory;
	queue->table_size = size;
	return allow_access(queue, 0, PAGE_SIZE) ?:
		       twheel_table_setup(&queue->host.queue, layout, memory);
}

static int reserve_entries(struct process_queue *queue, const struct twheel_table_range *range)
{
	size_t end = entry_offset((size_t)range->first + range->count);
	int error = end > TABLE_ACCESS_UNIT ? allow_access(queue, entry_offset(range->first), end) :
					      0;

	return error ?: twheel_table_reserve(&queue->host.queue, range->first, range->count);
}

static int execute(struct process_queue *queue, unsigned int number, void *argument)
{
	struct twheel_queue *core = &queue->host.queue;

	switch (number) {
	case TWHEEL_IOC_SUBMIT:
		catch_up(queue, UINT_MAX);
		return submit(core, argument);
	case TWHEEL_IOC_GET:
		catch_up(queue, UINT_MAX);
		return twheel_queue_get(core, argument);
	case TWHEEL_IOC_LIST:
		catch_up(queue, UINT_MAX);
		return list_timers(core, argument);
	case TWHEEL_IOC_CONFIGURE:
		catch_up(queue, UINT_MAX);
		if (queue->handle.small)
			queue->host.wheel_size = TWHEEL_WHEEL_MIN_SIZE;
		return twheel_queue_configure(core, argument);
	case TWHEEL_IOC_INFO:
		catch_up(queue, UINT_MAX);
		return twheel_queue_info(core, argument);
	case TWHEEL_IOC_DUE_IN:
		/* A wheel that still has work then answers 0, which is early at worst. */
		catch_up(queue, DUE_IN_ROUNDS);
		*(s64 *)argument = twheel_queue_due_in(core);
		return 0;
	case TWHEEL_IOC_TABLE_SETUP:
		return set_up_table(queue, argument);
	case TWHEEL_IOC_TABLE_RESERVE:
		return reserve_entries(queue, argument);
	case TWHEEL_IOC_TABLE_FLUSH:
		/* Run one round only, so that arming never waits for a whole burst. */
		catch_up(queue, 1);
		return twheel_table_flush(core, *(s64 *)argument);
	default:
		return -EOPNOTSUPP;
	}
}

static int process_command(const struct twheel *handle, unsigned int number, void *argument)
{
	struct process_queue *queue = from_handle(handle);
	int result;

	lock(queue);
	result = execute(queue, number, argument);
	unlock(queue, false);
	return result;
}

static int process_map(struct twheel *handle, size_t size, void **memory)
{
	struct process_queue *queue = from_handle(handle);

	*memory = queue->table_memory ?: queue->host.queue.cells.pages[0];
	return 0;
}

static void process_close(struct twheel *handle)
{
	struct process_queue *queue = from_handle(handle);

	/* This may free the clock, so current_clock must not keep pointing to it. */
	if (handle->manual)
		twheel_manual_unlisten(handle->manual, &queue->listener);
	current_clock = NULL;
	if (handle->fd >= 0)
		close(handle->fd);
	/* If another thread was in a call at the fork, a child's copy is inconsistent. Leak it. */
	if (queue_is_inherited(handle) && pthread_mutex_trylock(&queue->lock))
		return;
	twheel_queue_destroy(&queue->host.queue);
	if (queue->table_memory)
		munmap(queue->table_memory, queue->table_size);
	free(queue);
}

static const struct twheel_backend_ops process_ops = {
	.command = process_command,
	.read = process_read,
	.map = process_map,
	.close = process_close,
};

int twheel_process_open(struct twheel **handle, struct twheel_manual *manual)
{
	struct process_queue *queue = calloc(1, sizeof(*queue));
	int error, fd;

	if (!queue)
		return -ENOMEM;
	current_clock = manual;
	pthread_mutex_init(&queue->lock, NULL);
	fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	error = fd < 0 ? -errno : 0;
	queue_init(&queue->handle, &process_ops, TWHEEL_BACKEND_PROCESS, fd);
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
