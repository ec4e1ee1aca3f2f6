// SPDX-License-Identifier: MIT
/*
 * What a dispatch or a take does besides: it gives memory back after a peak, and plans cron tasks
 * afresh when the wall clock has gone far back. The clocks say when either is due. The alarm only
 * brings a call about, so without a descriptor to spare for it they wait for the next one.
 */
#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../saturate.h"
#include "scheduler.h"

/* After a smaller step, cron tasks wait for the clock to catch up. */
#define FAR_BACK_NS (3 * 3600 * TWHEEL_SEC)

static bool open_alarm(struct twheel_sched *sched)
{
	int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);

	if (fd < 0)
		return false;
	if (twheel_waiting_watch(&sched->waiting, fd)) {
		close(fd);
		return false;
	}
	sched->alarm_fd = fd;
	return true;
}

void twheel_chores_book(struct twheel_sched *sched)
{
	struct itimerspec setting = {};

	/* A step of a manual clock makes its queues readable. */
	if (sched->manual || (sched->alarm_fd < 0 && !open_alarm(sched)))
		return;
	if (sched->tidy_ns && !sched->refusal) {
		int64_t left_ns = sched->tidy_ns - twheel_now(CLOCK_MONOTONIC);
		int64_t due_ns = twheel_now(CLOCK_REALTIME) + left_ns;

		setting.it_value = (struct timespec){ due_ns / TWHEEL_SEC, due_ns % TWHEEL_SEC };
	}
	/* Sandboxes that emulate the kernel may lack the second flag. */
	if (timerfd_settime(sched->alarm_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &setting,
			    NULL) &&
	    errno == EINVAL)
		timerfd_settime(sched->alarm_fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

void twheel_chores_acknowledge(struct twheel_sched *sched)
{
	uint64_t expiries;

	if (sched->alarm_fd >= 0 && read(sched->alarm_fd, &expiries, sizeof(expiries)) < 0 &&
	    errno == ECANCELED)
		twheel_chores_book(sched);
}

/* Only a step changes this. */
static int64_t wall_offset(const struct twheel_sched *sched)
{
	return sched_now(sched, CLOCK_REALTIME) - sched_now(sched, CLOCK_BOOTTIME);
}

void twheel_chores_watch_wall_clock(struct twheel_sched *sched)
{
	int64_t offset_ns = wall_offset(sched);

	if (!sched->has_crons || offset_ns > sched->wall_offset_ns)
		sched->wall_offset_ns = offset_ns;
	if (!sched->has_crons)
		twheel_chores_book(sched);
	sched->has_crons = true;
}

static bool has_gone_far_back(const struct twheel_sched *sched)
{
	return sched->has_crons &&
	       saturating_sub(sched->wall_offset_ns, wall_offset(sched)) > FAR_BACK_NS;
}

int64_t twheel_chores_due_in(struct twheel_sched *sched)
{
	int64_t left_ns;

	if (sched->refusal)
		return TWHEEL_NEVER;
	if (has_gone_far_back(sched))
		return 0;
	/* A test that advances to the next task should not meet this on its way. */
	if (!sched->tidy_ns || sched->manual)
		return TWHEEL_NEVER;
	left_ns = sched->tidy_ns - twheel_now(CLOCK_MONOTONIC);
	return left_ns > 0 ? left_ns : 0;
}

void twheel_chores_run(struct twheel_sched *sched)
{
	if (sched->refusal)
		return;
	if (has_gone_far_back(sched)) {
		sched->wall_offset_ns = wall_offset(sched);
		twheel_sched_sweep(sched, twheel_repeat_resume, NULL);
	} else if (sched->has_crons) {
		twheel_chores_watch_wall_clock(sched);
	}
	if (sched->tidy_ns && sched_now(sched, CLOCK_MONOTONIC) >= sched->tidy_ns) {
		sched->tidy_ns = 0;
		twheel_memory_tidy(sched);
	}
}
