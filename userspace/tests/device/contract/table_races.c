// SPDX-License-Identifier: MIT
/* A table's callers against each other and the kernel, and callers that die or scribble. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../support/ledger.h"
#include "../support/tasks.h"

#define ENTRIES 64
#define STOP ENTRIES /* an entry whose event ends a reader */

static struct table *table;

/* Each deadline is added when it is armed, and subtracted at its outcome. */
struct accounts {
	atomic_uint_least64_t balance[ENTRIES];
	atomic_uint events, withdrawn;
};

static struct accounts *accounts;

static void arm_on_account(uint32_t number, int64_t deadline)
{
	int64_t was = deadline ? table_arm(table, number, deadline) : table_cancel(table, number);

	accounts->balance[number] += deadline - was;
	accounts->withdrawn += !!was;
}

static void read_on_account(int cpu)
{
	struct twheel_event events[8];

	run_on_cpu(cpu);
	for (;;) {
		int got = read_events(table->fd, events, 1 + random_below(ARRAY_SIZE(events)));
		bool stop = false;

		CHECK_GE(got, 1);
		for (int i = 0; i < got; i++) {
			CHECK_GE(now(), events[i].deadline_ns);
			stop |= events[i].key == STOP;
			if (events[i].key != STOP)
				accounts->balance[events[i].key] -= events[i].deadline_ns;
		}
		accounts->events += got;
		if (stop)
			return;
	}
}

/* With no further call to help them, as that would hide a lost one. */
static void await_outcomes(void)
{
	int64_t end = now() + PATIENCE;

	for (int number = 0; number < ENTRIES; number++) {
		while (accounts->balance[number]) {
			if (now() > end)
				FAIL("entry %d is out by %lld: deadline %lld, watch %lld", number,
				     (long long)accounts->balance[number],
				     (long long)entry_of(table, number)->deadline_ns,
				     (long long)entry_of(table, number)->watch_ns);
			sleep_for(MSEC);
		}
	}
}

static long arm_at_random(struct task *task)
{
	run_on_cpu(task->fd);
	for (int i = 0; i < 500; i++) {
		int64_t delay = random_below(3 * MSEC) - MSEC;

		arm_on_account(random_below(ENTRIES), random_below(4) ? now() + delay : 0);
	}
	return 0;
}

static void arm_from_two_threads(int cpu)
{
	struct task *first = start_task(arm_at_random, cpu, NULL);

	finish_task(start_task(arm_at_random, cpu + 1, NULL));
	finish_task(first);
}

static void stop_readers(const pid_t *readers, int count)
{
	for (int i = 0; i < count; i++) {
		while (entry_of(table, STOP)->deadline_ns)
			sleep_for(MSEC);
		table_arm(table, STOP, 1);
	}
	for (int i = 0; i < count; i++)
		CHECK_EQ(wait_for_child(readers[i]), 0);
	CHECK_COUNTS(table->fd, 0, 0);
	printf("# %u read, %u withdrawn\n", accounts->events, accounts->withdrawn);
}

static void open_accounts(void)
{
	accounts = map_before_hole(sizeof(*accounts));
	table = new_table(open_blocking_queue(), CLOCK_MONOTONIC, ENTRIES + 1);
}

TEST(race_table_arms_of_threads_and_processes_have_one_outcome_each)
{
	pid_t readers[2];

	open_accounts();
	for (int i = 0; i < 2; i++)
		readers[i] = start_child(read_on_account, i);
	for (int round = 0; round < 20; round++) {
		pid_t other = start_child(arm_from_two_threads, 0);

		arm_from_two_threads(1);
		CHECK_EQ(wait_for_child(other), 0);
		await_outcomes();
	}
	stop_readers(readers, 2);
}

/* The reader is dropping each cancelled entry just as it is armed again. */
TEST(race_table_arm_against_the_visit_that_drops_its_entry)
{
	pid_t reader;

	open_accounts();
	reader = start_child(read_on_account, 0);
	run_on_cpu(1);
	for (int round = 0; round < 300; round++) {
		int64_t tick = round_up(now() + 200 * USEC, MSEC), again;

		for (int number = 0; number < ENTRIES; number++)
			arm_on_account(number, tick);
		for (again = tick + random_below(300 * USEC); now() < again;)
			;
		for (int number = 0; number < ENTRIES; number++)
			arm_on_account(number, 0);
		for (int number = ENTRIES - 1; number >= 0; number--)
			arm_on_account(number, again + MSEC);
		await_outcomes();
	}
	stop_readers(&reader, 1);
}

static atomic_uint *progress;

static void arm_until_killed(int first)
{
	for (;; ++*progress)
		table_arm(table, first + random_below(ENTRIES), now() + random_below(MSEC) * 100);
}

/* Reads until the entries below @count have each had one event, for @deadline. */
static void expect_each_once(int count, int64_t deadline)
{
	bool seen[2 * ENTRIES] = { false };

	for (int left = count; left;) {
		struct twheel_event event = next_event(table->fd);

		if (event.key >= (uint64_t)count)
			continue;
		CHECK(event.deadline_ns == deadline && !seen[event.key]);
		seen[event.key] = true;
		left--;
	}
}

TEST(table_armer_that_is_killed_harms_no_other_entry)
{
	progress = map_before_hole(sizeof(*progress));
	table = open_table(2 * ENTRIES);
	for (int round = 0; round < 15; round++) {
		unsigned int before = *progress;
		pid_t victim = start_child(arm_until_killed, ENTRIES);
		int64_t deadline;

		while (*progress == before)
			sleep_for(MSEC);
		deadline = now() + 10 * MSEC;
		table_arm_range(table, 0, ENTRIES, deadline);
		kill_child(victim);
		expect_each_once(ENTRIES, deadline);
		deadline = now() + MSEC;
		table_arm_range(table, 0, 2 * ENTRIES, deadline);
		expect_each_once(2 * ENTRIES, deadline);
	}
}

TEST(table_arm_that_stops_after_any_step_is_mended_by_the_next)
{
	table = open_table(1);
	for (int steps = 1; steps <= 2; steps++) {
		for (int watched = 0; watched < 2; watched++) {
			int64_t deadline = now() + 5 * MSEC;

			if (watched)
				table_arm(table, 0, deadline + HOUR);
			entry_of(table, 0)->deadline_ns = deadline;
			if (steps > 1)
				table_post(table, 0, deadline);
			CHECK_EQ(table_arm(table, 0, deadline + 1), deadline);
			expect_each_once(1, deadline + 1);
		}
	}
}

static int64_t rubbish(void)
{
	const int64_t values[] = {
		0,
		-1,
		INT64_MIN,
		INT64_MAX,
		now() + random_below(2 * MSEC),
		test_random(),
		test_random() >> random_below(64),
		random_below(2 * table->layout.entries) * 0x100000001,
	};

	return values[random_below(ARRAY_SIZE(values))];
}

static long scribble(struct task *task)
{
	atomic_int_least64_t *words = (atomic_int_least64_t *)table->memory;

	run_on_cpu(1);
	/* The last page of entries is never touched, but the inbox names it. */
	while (!task->stop)
		words[random_below((table->size - getpagesize()) / sizeof(*words))] = rubbish();
	return 0;
}

TEST(table_full_of_rubbish_spoils_nothing_else)
{
	struct ledger *keyed = new_ledger(open_queue(), 300), *tabled;
	struct twheel_event events[64];
	struct twheel_op ops[64];
	struct task *scribbler;

	tabled = table_ledger(open_table(300));
	table = open_table(1024);
	scribbler = start_task(scribble, -1, NULL);
	run_on_cpu(0);
	for (int round = 0; round < 300; round++) {
		struct twheel_table_layout layout = LAYOUT();
		struct twheel_info info = info_of(table->fd);
		int got;

		ledger_add(keyed, CLOCK_MONOTONIC, now() + random_below(5 * MSEC));
		ledger_add(tabled, CLOCK_MONOTONIC, now() + random_below(5 * MSEC));
		ledger_read(keyed, 0);
		ledger_read(tabled, 0);
		CHECK_EQ(flush(table->fd, rubbish()), 0);
		got = read_events(table->fd, events, ARRAY_SIZE(events));
		CHECK(got > 0 || got == -EAGAIN);
		while (got-- > 0)
			CHECK(events[got].key < 1024 && events[got].clock == CLOCK_MONOTONIC);
		CHECK_LE(info.pending + info.expired, 1024);
		CHECK_GE(list(table->fd, NULL, ops, ARRAY_SIZE(ops), 0), 0);
		CHECK_EQ(call(table->fd, TWHEEL_IOC_TABLE_SETUP, &layout), 0);
		CHECK(!memcmp(&layout, &table->layout, sizeof(layout)));
	}
	finish_task(scribbler);
	close_table(table);
	ledger_settle(keyed);
	ledger_settle(tabled);
}

static long try_to_make_a_table(struct task *task)
{
	run_on_cpu(1);
	return make_table(task->fd, CLOCK_MONOTONIC, 8);
}

TEST(race_table_setup_against_a_keyed_arm_has_one_winner)
{
	run_on_cpu(0);
	for (int round = 0; round < 60; round++) {
		int fd = open_queue(), armed, made;
		struct task *maker = start_task(try_to_make_a_table, fd, NULL);

		for (int looks = random_below(20); !maker->tid || looks--;)
			CHECK_EQ(drain(fd) + info_of(fd).pending, 0);
		armed = submit(fd, &ARM(1, .time_ns = HOUR), 1, NULL);
		made = finish_task(maker);
		CHECK((armed == 1 && made == -EBUSY) || (armed == -EOPNOTSUPP && !made));
		CHECK(!close(fd));
	}
}
