/* SPDX-License-Identifier: MIT */
/*
 * What a cron schedule does when the wall clock is set back. Schedulers and twheeld both follow it.
 *
 * After a small step, the schedule waits for the clock to catch up. After a large one it resumes
 * from the present, so that a clock which was years ahead for a moment does not silence it for
 * years. So that it then repeats nothing, it keeps a history of the firings that have run.
 */
#ifndef TWHEEL_CRON_HISTORY_H
#define TWHEEL_CRON_HISTORY_H

#include <stdbool.h>
#include <twheel.h>

/* The largest step that is small, as in cron(8). */
#define CRON_SMALL_STEP_NS (3 * 3600 * TWHEEL_SEC)

/*
 * Beyond this many ranges the two closest are merged, and the firings between them count as run.
 * With fewer ranges, a merge could soon cover the years by which a clock was once wrong.
 */
#define CRON_RANGES 7

/* Ranges of time, earliest first, that hold every firing that has run. All zeros is empty. */
struct cron_history {
	size_t count;
	struct cron_range {
		int64_t first_ns, last_ns;
	} ranges[CRON_RANGES + 1]; /* the last is in use only until a merge */
};

/*
 * @offset_ns is how far the wall clock is ahead of a clock that is never set, and *@highest_ns
 * keeps its highest value, so that small steps add up. Once the caller has dealt with a large step,
 * it sets *@highest_ns to @offset_ns.
 */
static inline bool cron_clock_went_back(int64_t *highest_ns, int64_t offset_ns)
{
	if (offset_ns > *highest_ns)
		*highest_ns = offset_ns;
	return *highest_ns - offset_ns > CRON_SMALL_STEP_NS;
}

void twheel_cron_note_run(const struct twheel_cron *cron, struct cron_history *history,
			  int64_t firing_ns);

/* As twheel_cron_next(), but skips the firings that have run. */
int64_t twheel_cron_next_not_run(const struct twheel_cron *cron, const struct cron_history *history,
				 int64_t after_ns);

#endif
