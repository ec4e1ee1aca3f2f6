// SPDX-License-Identifier: MIT
/*
 * Alarms. On the module an alarm is a table of one entry with O_ASYNC, which nobody reads. Without
 * the module it is a POSIX timer. Setting one takes no lock, because a signal handler may do it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "backend.h"
#include "table.h"

/* Older C libraries lack this name. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

struct alarm {
	struct twheel_alarm public;
	unsigned int forks;

	/* These are for the module. */
	struct twheel *queue;
	struct twheel_entry *entry;
	uint32_t *inbox;

	/* These are for the in-process back end, which needs a timer only to send a signal. */
	bool has_timer;
	timer_t timer;
};

static int open_table(struct alarm *alarm, int signal)
{
	struct twheel_table_layout layout = { .version = TWHEEL_TABLE_VERSION,
					      .clock = CLOCK_MONOTONIC,
					      .entries = 1 };
	struct f_owner_ex thread = { F_OWNER_TID, gettid() };
	struct twheel_table_range range = { .count = 1 };
	struct twheel *queue = alarm->queue;
	void *memory;
	int error = twheel_table_map(queue, &layout, &memory) ?:
			    queue_command(queue, TWHEEL_IOC_TABLE_RESERVE, &range);

	if (error)
		return error;
	/* With no owner, O_ASYNC sends nothing but still updates signalled_ns. */
	if ((signal &&
	     (fcntl(queue->fd, F_SETSIG, signal) || fcntl(queue->fd, F_SETOWN_EX, &thread))) ||
	    fcntl(queue->fd, F_SETFL, O_ASYNC | O_NONBLOCK))
		return -errno;
	alarm->inbox = memory + layout.inbox_offset;
	alarm->entry = memory + layout.entries_offset;
	alarm->public.bound_ns = memory + offsetof(struct twheel_table_header, signalled_ns);
	return 0;
}

static int open_on_module(struct alarm *alarm, int signal)
{
	int error = twheel_open(&alarm->queue, TWHEEL_BACKEND_KERNEL, 0);

	if (!error)
		error = open_table(alarm, signal);
	if (error) {
		twheel_close(alarm->queue);
		alarm->queue = NULL;
	}
	return error;
}

static int open_in_process(struct alarm *alarm, int signal)
{
	static const int64_t any_time = TWHEEL_NEVER;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal };

	event.sigev_notify_thread_id = gettid();
	if (signal && timer_create(CLOCK_MONOTONIC, &event, &alarm->timer))
		return -errno;
	alarm->has_timer = signal;
	alarm->public.bound_ns = &any_time;
	return 0;
}

int twheel_alarm_open(struct twheel_alarm **result, enum twheel_backend backend, int signal)
{
	struct alarm *alarm;
	int error = twheel_choose_backend(&backend);

	*result = NULL;
	if (error || signal < 0 || signal > SIGRTMAX)
		return error ?: -EINVAL;
	alarm = calloc(1, sizeof(*alarm));
	if (!alarm)
		return -ENOMEM;
	alarm->public.deadline_ns = TWHEEL_NEVER;
	alarm->forks = twheel_forks;
	if (backend != TWHEEL_BACKEND_PROCESS)
		error = open_on_module(alarm, signal);
	if (!alarm->queue && backend != TWHEEL_BACKEND_KERNEL)
		error = open_in_process(alarm, signal);
	if (error)
		free(alarm);
	else
		*result = &alarm->public;
	return error;
}

static int reapply(struct alarm *alarm, int64_t deadline);

/*
 * Finishes setting the alarm to @deadline. A signal handler or another thread may have set a newer
 * deadline meanwhile, which we may just have overwritten. If so, this applies it again.
 */
static int recheck(struct alarm *alarm, int64_t deadline)
{
	int64_t latest;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	latest = __atomic_load_n(&alarm->public.deadline_ns, __ATOMIC_RELAXED);
	return latest == deadline ? 0 : reapply(alarm, latest);
}

/*
 * Puts the entry in the inbox and has the kernel empty it, which cannot fail. Flushing for
 * TWHEEL_NEVER leaves look_by_ns alone. An alarm always flushes, and so never relies on that field.
 */
static __attribute__((noinline)) int announce(struct alarm *alarm, int64_t deadline)
{
	int64_t never = TWHEEL_NEVER;

	if (deadline != TWHEEL_NEVER) {
		while (!__sync_bool_compare_and_swap(alarm->inbox, 0, 1))
			queue_command(alarm->queue, TWHEEL_IOC_TABLE_FLUSH, &never);
		queue_command(alarm->queue, TWHEEL_IOC_TABLE_FLUSH, &never);
	}
	return recheck(alarm, deadline);
}

/* Arms the entry for @time, which is positive, to carry out a set to @deadline. */
static inline int set_entry(struct alarm *alarm, int64_t deadline, int64_t time)
{
	struct twheel_entry *entry = alarm->entry;

	__atomic_exchange_n(&entry->deadline_ns, time, __ATOMIC_SEQ_CST);
	return is_watched_by(entry, time) ? recheck(alarm, deadline) : announce(alarm, deadline);
}

static __attribute__((noinline)) int set_timer(struct alarm *alarm, int64_t deadline)
{
	int64_t time = MAX(deadline, 1);
	struct itimerspec setting = {};

	if (time / TWHEEL_SEC <= INT_MAX) {
		setting.it_value.tv_sec = time / TWHEEL_SEC;
		setting.it_value.tv_nsec = time % TWHEEL_SEC;
	}
	if (alarm->has_timer)
		timer_settime(alarm->timer, TIMER_ABSTIME, &setting, NULL);
	return recheck(alarm, deadline);
}

static inline int apply(struct alarm *alarm, int64_t deadline)
{
	/* The bound is the time of the last signal, or TWHEEL_NEVER without the module. */
	int64_t bound = __atomic_load_n(alarm->public.bound_ns, __ATOMIC_RELAXED);

	if (__builtin_expect(deadline > bound, 1))
		return set_entry(alarm, deadline, deadline);
	/* Nobody reads the entry, so the kernel signals only for a time after its last signal. */
	return alarm->queue ? set_entry(alarm, deadline, bound + 1) : set_timer(alarm, deadline);
}

/* This must not store @deadline in the alarm, because a later set may already have replaced it. */
static __attribute__((noinline)) int reapply(struct alarm *alarm, int64_t deadline)
{
	return apply(alarm, deadline);
}

int twheel_alarm_set(struct twheel_alarm *public, int64_t deadline_ns)
{
	struct alarm *alarm = (struct alarm *)public;

	if (alarm->forks != twheel_forks)
		return -ECHILD;
	__atomic_store_n(&public->deadline_ns, deadline_ns, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return apply(alarm, deadline_ns);
}

enum twheel_backend twheel_alarm_get_backend(const struct twheel_alarm *public)
{
	return ((const struct alarm *)public)->queue ? TWHEEL_BACKEND_KERNEL :
						       TWHEEL_BACKEND_PROCESS;
}

void twheel_alarm_close(struct twheel_alarm *public)
{
	struct alarm *alarm = (struct alarm *)public;

	if (!alarm)
		return;
	/*
	 * Clear the alarm first, because a child may keep its table open. If this process is such a
	 * child, clearing fails. The timer must then not be deleted, as its id may be another's.
	 */
	if (!twheel_alarm_set(public, TWHEEL_NEVER) && alarm->has_timer)
		timer_delete(alarm->timer);
	twheel_close(alarm->queue);
	free(alarm);
}
