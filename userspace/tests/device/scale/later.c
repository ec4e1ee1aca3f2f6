// SPDX-License-Identifier: MIT
/* A mass of entries that waits for one instant delays no timer that is due before it. */
#include <stdio.h>

#include "../timing/timing.h"

/* The last entry is a probe, which is due again and again until just before the others. */
static void probe_before_a_mass(int64_t resolution, uint32_t count, int64_t wait)
{
	struct table *table = open_table(count + 1);
	int64_t instant, deadline, worst = 0;

	require_icount();
	CHECK_EQ(configure(table->fd,
			   CONFIG(.resolution_ns = resolution, .flags = TWHEEL_CONFIG_FINE)),
		 0);
	CHECK_EQ(reserve(table->fd, 0, count + 1), 0);
	instant = now() + wait;
	table_arm_range(table, 0, count, instant);
	CHECK_LE(now(), instant - wait / 2);
	while ((deadline = now() + 2 * MSEC) < instant - 2 * MSEC) {
		int64_t late;

		table_arm(table, count, deadline);
		CHECK_EQ(next_event(table->fd).key, count);
		late = now() - round_up(deadline, resolution);
		worst = late > worst ? late : worst;
	}
	printf("# %lld us late at worst\n", (long long)(worst / USEC));
	CHECK_LE(worst, ON_TIME);
}

TEST(a_million_later_entries_delay_no_fine_timer)
{
	probe_before_a_mass(10 * USEC, 1000000, 3 * SEC);
}

TEST(four_million_later_entries_delay_no_timer)
{
	probe_before_a_mass(TICK, 4000000, 8 * SEC);
}
