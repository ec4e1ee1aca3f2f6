// SPDX-License-Identifier: MIT
/* TWHEEL_IOC_CONFIGURE, TWHEEL_IOC_INFO and fdinfo. */
#include <string.h>

#include "../support/tasks.h"

static void check_refused(int fd, struct twheel_config config, int error)
{
	struct twheel_info before = info_of(fd), after;

	CHECK_EQ(configure(fd, config), error);
	after = info_of(fd);
	CHECK(!memcmp(&before, &after, sizeof(before)));
}

TEST(info_reports_the_defaults)
{
	struct twheel_info info = info_of(open_queue());

	CHECK_EQ(info.features, TWHEEL_FEATURE_CELLS | TWHEEL_FEATURE_TABLES | TWHEEL_FEATURE_FINE |
					TWHEEL_FEATURE_SIGNALS);
	CHECK_EQ(info.tick_ns, read_number("", "/sys/module/twheel/parameters/tick_ns"));
	CHECK_EQ(info.resolution_ns, info.tick_ns);
	CHECK_EQ(info.max_timers, UINT64_MAX);
	CHECK_EQ(info.pending | info.expired | info.cells, 0);
}

TEST(info_is_also_in_fdinfo)
{
	int fd = open_queue();

	CHECK_EQ(fdinfo_number(fd, "max_timers"), UINT64_MAX);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 5 * SEC, .max_timers = 77, .cells = 9)), 0);
	apply_range(fd, ARM(0, .time_ns = HOUR), 5);
	apply_range(fd, ARM(0, .time_ns = 0), 2);
	CHECK_EQ(fdinfo_number(fd, "features"), info_of(fd).features);
	CHECK_EQ(fdinfo_number(fd, "tick_ns"), info_of(fd).tick_ns);
	CHECK_EQ(fdinfo_number(fd, "resolution_ns"), 5 * SEC);
	CHECK_EQ(fdinfo_number(fd, "max_timers"), 77);
	CHECK_EQ(fdinfo_number(fd, "cells"), 9);
	CHECK_EQ(fdinfo_number(fd, "pending"), 3);
	CHECK_EQ(fdinfo_number(fd, "expired"), 2);
}

TEST(info_shows_the_cpu_that_armed_an_empty_queue)
{
	int fd = open_queue();

	for (int cpu = 0; cpu <= cpu_count(); cpu++) {
		run_on_cpu(cpu);
		CHECK_EQ(arm(fd, 1, cpu % 2 * HOUR), TWHEEL_ABSENT);
		run_on_cpu(cpu + 1);
		CHECK_EQ(arm(fd, 2, HOUR), TWHEEL_ABSENT);
		CHECK_EQ(fdinfo_number(fd, "cpu"), cpu % cpu_count());
		apply_range(fd, CANCEL(1), 2);
	}
}

TEST(configure_leaves_zero_fields_alone)
{
	int fd = open_queue();
	struct twheel_info info;

	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 2 * SEC)), 0);
	CHECK_EQ(configure(fd, CONFIG(.max_timers = 1ULL << 40)), 0);
	CHECK_EQ(configure(fd, CONFIG(.cells = 3)), 0);
	CHECK_EQ(configure(fd, CONFIG(.flags = 0)), 0);
	info = info_of(fd);
	CHECK_EQ(info.resolution_ns, 2 * SEC);
	CHECK_EQ(info.max_timers, 1ULL << 40);
	CHECK_EQ(info.cells, 3);
}

TEST(configure_rounds_the_resolution_up_to_ticks)
{
	int fd = open_queue();
	int64_t tick = info_of(fd).tick_ns;
	const int64_t asked[] = { tick + 1, 1, 3 * tick, tick, 7 * tick - 1, HOUR - 1, HOUR };

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++) {
		CHECK_EQ(configure(fd, CONFIG(.resolution_ns = asked[i])), 0);
		CHECK_EQ(info_of(fd).resolution_ns, round_up(asked[i], tick));
	}
}

TEST(configure_refuses_bad_values_whole)
{
	int fd = open_queue();

	check_refused(fd, CONFIG(.resolution_ns = HOUR + 1, .max_timers = 5, .cells = 5), -EINVAL);
	check_refused(fd, CONFIG(.resolution_ns = UINT64_MAX), -EINVAL);
	check_refused(fd, CONFIG(.resolution_ns = SEC, .cells = (1 << 24) + 1), -EINVAL);
	check_refused(fd, CONFIG(.max_timers = 5, .cells = UINT32_MAX), -EINVAL);
	for (int bit = 0; bit < 64; bit++) {
		if (1U << bit % 32 != TWHEEL_CONFIG_FINE)
			check_refused(fd, CONFIG(.max_timers = 5, .flags = 1U << bit % 32),
				      -EINVAL);
		check_refused(fd, CONFIG(.max_timers = 5, .reserved = 1ULL << bit), -EINVAL);
	}
}

TEST(configure_changes_the_resolution_only_of_an_empty_queue)
{
	struct twheel_config change = { .resolution_ns = SEC, .max_timers = 5, .cells = 5 };
	int fd = open_queue();

	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	check_refused(fd, change, -EBUSY);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = info_of(fd).resolution_ns)), 0);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_PENDING);
	check_refused(fd, change, -EBUSY);
	CHECK_EQ(drain(fd), 1);
	CHECK_EQ(configure(fd, change), 0);
}

TEST(configure_sets_the_cells_once)
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(configure(fd, CONFIG(.cells = 10)), 0);
	check_refused(fd, CONFIG(.cells = 11, .max_timers = 5), -EBUSY);
	check_refused(fd, CONFIG(.cells = 9), -EBUSY);
	CHECK_EQ(configure(fd, CONFIG(.cells = 10)), 0);
}

TEST(cap_counts_pending_and_expired_timers)
{
	const struct twheel_op ops[] = {
		ARM(1, .time_ns = HOUR),
		ARM(2, .time_ns = 0),
		ARM(3, .time_ns = 0),
		CANCEL(1),
	};
	int fd = open_queue();
	int32_t results[4];

	CHECK_EQ(configure(fd, CONFIG(.max_timers = 2)), 0);
	CHECK_EQ(submit(fd, ops, 4, results), 2);
	CHECK_EQ(results[2], -ENOSPC);
	CHECK_EQ(arm(fd, 3, HOUR), -ENOSPC);
	CHECK_COUNTS(fd, 1, 1);
	CHECK_EQ(drain(fd), 1);
	CHECK_EQ(arm(fd, 3, HOUR), TWHEEL_ABSENT);
}

TEST(cap_can_drop_below_the_count_and_stops_only_new_timers)
{
	int fd = open_queue();

	apply_range(fd, ARM(0, .time_ns = HOUR), 5);
	CHECK_EQ(configure(fd, CONFIG(.max_timers = 2)), 0);
	CHECK_COUNTS(fd, 5, 0);
	CHECK_EQ(arm(fd, 0, 2 * HOUR), TWHEEL_PENDING);
	CHECK_EQ(apply(fd, ARM(0, .flags = TWHEEL_F_IF_ABSENT)), TWHEEL_PENDING);
	CHECK_EQ(apply(fd, ARM(9, .flags = TWHEEL_F_IF_PRESENT)), TWHEEL_ABSENT);
	for (int key = 0; key < 4; key++) {
		CHECK_EQ(arm(fd, 9, HOUR), -ENOSPC);
		CHECK_EQ(cancel(fd, key), TWHEEL_PENDING);
	}
	CHECK_EQ(try_range(fd, ARM(10, .time_ns = HOUR), 5), 1);
	CHECK_EQ(configure(fd, CONFIG(.max_timers = UINT64_MAX)), 0);
	apply_range(fd, ARM(20, .time_ns = HOUR), 5);
}
