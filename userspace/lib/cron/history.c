// SPDX-License-Identifier: MIT
#include "history.h"

#include <string.h>

#include "../saturate.h"

static int64_t gap_before(const struct cron_range *range)
{
	return saturating_sub(range->first_ns, range[-1].last_ns);
}

static void merge_closest(struct cron_history *history)
{
	struct cron_range *end = history->ranges + history->count, *closest = history->ranges + 1;

	for (struct cron_range *range = closest; range < end; range++)
		if (gap_before(range) < gap_before(closest))
			closest = range;
	closest[-1].last_ns = closest->last_ns;
	memmove(closest, closest + 1, (end - closest - 1) * sizeof(*closest));
	history->count--;
}

void twheel_cron_note_run(const struct twheel_cron *cron, struct cron_history *history,
			  int64_t firing_ns)
{
	struct cron_range *end = history->ranges + history->count, *later = history->ranges;

	while (later < end && later->last_ns < firing_ns)
		later++;
	/* A program can reset a task to a time that has run already. */
	if (later < end && later->first_ns <= firing_ns)
		return;
	if (later > history->ranges && firing_ns == twheel_cron_next(cron, later[-1].last_ns)) {
		later[-1].last_ns = firing_ns;
		return;
	}
	memmove(later + 1, later, (end - later) * sizeof(*later));
	*later = (struct cron_range){ firing_ns, firing_ns };
	if (++history->count > CRON_RANGES)
		merge_closest(history);
}

int64_t twheel_cron_next_not_run(const struct twheel_cron *cron, const struct cron_history *history,
				 int64_t after_ns)
{
	int64_t next_ns = twheel_cron_next(cron, after_ns);

	for (size_t i = 0; i < history->count; i++)
		if (history->ranges[i].first_ns <= next_ns && next_ns <= history->ranges[i].last_ns)
			next_ns = twheel_cron_next(cron, history->ranges[i].last_ns);
	return next_ns;
}
