// SPDX-License-Identifier: MIT
/*
 * Making a scheduler's descriptor readable when there is work. Each clock has one timer in the
 * queue, with the clock's index as its key. The descriptor stays readable until a timer that has
 * expired is set again. A cancel leaves the timers alone, so a wake-up may find nothing to do.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../saturate.h"
#include "scheduler.h"

static int watch(struct twheel_sched *sched, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(sched->facade.fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int twheel_wakeup_watch_steps(struct twheel_sched *sched)
{
	int fd, error;

	sched->has_cron = true;
	sched->max_wall_offset_ns = MAX(sched->max_wall_offset_ns, wall_offset(sched));
	/* A step of a manual clock makes the queue itself readable. */
	if (sched->step_fd >= 0 || sched->facade.manual)
		return 0;
	fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	error = watch(sched, fd);
	if (error) {
		close(fd);
		return error;
	}
	/* Sandboxes that emulate the kernel may refuse this. The next call then notices a step. */
	timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &(struct itimerspec){},
			NULL);
	sched->step_fd = fd;
	return 0;
}

bool twheel_wakeup_must_replan(struct twheel_sched *sched)
{
	return sched->has_cron &&
	       cron_clock_went_back(&sched->max_wall_offset_ns, wall_offset(sched));
}

/* An endless period keeps the timer in the queue after it expires, so setting it cannot fail. */
static int set_timer(struct twheel_sched *sched, struct sched_clock *clock, int64_t time_ns)
{
	struct twheel_op op = twheel_op_arm_at(clock - sched->clocks, 0, clock->id,
					       MAX(time_ns, 0));

	op.interval_ns = TWHEEL_NEVER;
	clock->timer_ns = time_ns;
	return twheel_apply(sched->queue, &op);
}

int twheel_wakeup_add_clock(struct twheel_sched *sched, struct sched_clock *clock)
{
	int result = set_timer(sched, clock, TWHEEL_NEVER);

	if (result < 0)
		return result;
	return twheel_local_new(&clock->wheel, sched_now(sched, clock->id), sched->resolution_ns);
}

int twheel_wakeup_open(struct twheel_sched *sched)
{
	sched->facade.fd = epoll_create1(EPOLL_CLOEXEC);
	if (sched->facade.fd < 0)
		return -errno;
	/* A stop needs the monotonic clock's timer, and must not fail. */
	return watch(sched, twheel_fd(sched->queue)) ?:
		       twheel_wakeup_add_clock(sched, &sched->clocks[clock_index(CLOCK_MONOTONIC)]);
}

/* Brings @clock->wake_ns forward, if need be, for a deadline or for AT_ONCE. */
static void wake_by(struct twheel_sched *sched, struct sched_clock *clock, int64_t deadline_ns)
{
	int64_t excess_ns = deadline_ns > 0 ? deadline_ns % sched->resolution_ns : 0;

	if (excess_ns)
		deadline_ns = saturating_add(deadline_ns, sched->resolution_ns - excess_ns);
	clock->wake_ns = MIN(clock->wake_ns, deadline_ns);
}

/* The monotonic clock's timer also serves the work that belongs to no clock. */
static int64_t wanted_time(struct twheel_sched *sched, const struct sched_clock *clock)
{
	if (clock->id != CLOCK_MONOTONIC)
		return sched->stop_error ? TWHEEL_NEVER : clock->wake_ns;
	if (sched->stop_error)
		return sched->stop_unreported ? AT_ONCE : TWHEEL_NEVER;
	if (sched->in_batch || twheel_wakeup_must_replan(sched))
		return AT_ONCE;
	/* On a manual clock, a trim must not hide the next task from twheel_due_in(). */
	return sched->facade.manual ? clock->wake_ns : MIN(clock->wake_ns, sched->trim_ns);
}

void twheel_wakeup_update(struct twheel_sched *sched)
{
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++) {
		int64_t time_ns = wanted_time(sched, clock);

		if (time_ns != clock->timer_ns)
			set_timer(sched, clock, time_ns);
	}
}

void twheel_wakeup_for_task(struct twheel_sched *sched, struct sched_clock *clock,
			    int64_t deadline_ns)
{
	/* A task that is due already does not wait for the next tick. */
	wake_by(sched, clock, deadline_ns <= sched_now(sched, clock->id) ? AT_ONCE : deadline_ns);
	if (!sched->in_batch)
		twheel_wakeup_update(sched);
}

static int64_t next_deadline(const struct sched_clock *clock)
{
	struct twheel_timeout *due;

	if (!twheel_local_find_first(clock->wheel, clock->now_ns, YIELD_EVERY, &due) || due)
		return AT_ONCE;
	/* Nothing is due, so this only tells the wheel the time. */
	twheel_local_pop(clock->wheel, clock->now_ns);
	return twheel_local_next(clock->wheel);
}

void twheel_wakeup_open_batch(struct twheel_sched *sched)
{
	sched->in_batch = true;
	for (int i = 0; i < CLOCKS; i++)
		sched->clocks[i].wake_ns = TWHEEL_NEVER;
}

void twheel_wakeup_close_batch(struct twheel_sched *sched)
{
	sched->in_batch = false;
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++) {
		if (!clock->wheel)
			continue;
		twheel_local_end_deferral(clock->wheel);
		wake_by(sched, clock, next_deadline(clock));
	}
	twheel_wakeup_update(sched);
}

/* A step of the wall clock makes a descriptor readable too, and only reading it clears that. */
int twheel_wakeup_acknowledge(struct twheel_sched *sched)
{
	struct twheel_event events[CLOCKS + 1];
	int count = twheel_read(sched->queue, events, CLOCKS + 1, 0);
	uint64_t unused;

	if (count < 0)
		return count;
	for (int i = 0; i < count; i++)
		sched->clocks[events[i].key].timer_ns = TWHEEL_NEVER;
	/* In read(), the thread could be cancelled while it holds the lock. */
	if (sched->step_fd >= 0 && syscall(SYS_read, sched->step_fd, &unused, sizeof(unused)) < 0 &&
	    errno != EAGAIN && errno != ECANCELED)
		return -errno;
	twheel_wakeup_update(sched);
	return 0;
}

int64_t twheel_wakeup_due_in(struct twheel_sched *sched)
{
	int64_t least_ns = TWHEEL_NEVER;

	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++) {
		int64_t time_ns = wanted_time(sched, clock);

		if (time_ns != TWHEEL_NEVER)
			time_ns = saturating_sub(time_ns, sched_now(sched, clock->id));
		least_ns = MIN(least_ns, time_ns);
	}
	return MAX(least_ns, 0);
}
