// SPDX-License-Identifier: MIT
/* CPUs that go offline and come back. Needs two. */
#include "../support/guest.h"
#include "../support/ledger.h"

static struct ledger *ledger_on_cpu_1(size_t capacity)
{
	struct ledger *ledger = new_ledger(open_queue(), capacity);

	CHECK_GE(cpu_count(), 2);
	run_on_cpu(1);
	CHECK_EQ(arm(ledger->fd, UINT64_MAX, TWHEEL_NEVER), TWHEEL_ABSENT);
	run_on_cpu(0);
	return ledger;
}

static void add_timers(struct ledger *ledger, int count, int64_t span)
{
	for (int i = 0; i < count; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		ledger_add(ledger, clock, now_on(clock) + random_below(span));
	}
	ledger_flush(ledger);
}

static void settle(struct ledger *ledger)
{
	CHECK_EQ(cancel(ledger->fd, UINT64_MAX), TWHEEL_PENDING);
	ledger_settle(ledger);
}

GUEST_TEST(hotplug_timers_of_an_offline_cpu_still_fire)
{
	struct ledger *ledger = ledger_on_cpu_1(600);

	add_timers(ledger, 300, 1200 * MSEC);
	set_cpu_online(1, false);
	add_timers(ledger, 300, 300 * MSEC);
	settle(ledger);
	CHECK_EQ(arm(ledger->fd, 1, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(fdinfo_number(ledger->fd, "cpu"), 0);
	CHECK_EQ(next_event(ledger->fd).key, 1);
}

static long toggle_cpu_1(struct task *task)
{
	for (int i = 0; i < 12; i++) {
		set_cpu_online(1, i % 2);
		sleep_for(random_below(60 * MSEC));
	}
	return 0;
}

GUEST_TEST(hotplug_under_load_loses_nothing)
{
	struct ledger *ledger = ledger_on_cpu_1(1000000);
	struct task *toggler = start_task(toggle_cpu_1, -1, NULL);

	while (!toggler->done) {
		add_timers(ledger, 30, ledger->added % 7 ? 20 * MSEC : 700 * MSEC);
		sleep_for(2 * MSEC);
		ledger_read(ledger, 0);
	}
	finish_task(toggler);
	settle(ledger);
}
