// SPDX-License-Identifier: MIT
/* Arming, cancelling, reading and looking at a table's entries. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "../support/ledger.h"
#include "../support/tasks.h"

TEST(table_event_names_its_entry_and_leaves_it_idle)
{
	for (int c = 0; c < CLOCK_COUNT; c++) {
		struct table *table = new_table(open_queue(), all_clocks[c], 300);
		int64_t deadline = now_on(all_clocks[c]) + 3 * MSEC;
		struct twheel_event event;

		CHECK_EQ(table_arm(table, 299, deadline), 0);
		event = next_event(table->fd);
		CHECK(event.key == 299 && !event.data && !event.overruns);
		CHECK_EQ(event.clock, all_clocks[c]);
		CHECK_EQ(event.deadline_ns, deadline);
		CHECK_EQ(table_cancel(table, 299), 0);
		CHECK(!readable(table->fd, 0));
		CHECK_COUNTS(table->fd, 0, 0);
	}
}

TEST(table_events_are_never_early_and_in_tick_order)
{
	for (int c = 0; c < CLOCK_COUNT; c++) {
		struct ledger *ledger = table_ledger(new_table(open_queue(), all_clocks[c], 2000));
		int64_t start = now_on(all_clocks[c]);

		for (int i = 0; i < 2000; i++)
			ledger_add(ledger, all_clocks[c], start + random_below(300 * MSEC));
		ledger_settle(ledger);
	}
}

TEST(table_entry_that_is_due_has_expired_when_the_arm_returns)
{
	struct table *table = open_table(2);

	table_arm(table, 0, TWHEEL_NEVER);
	table_arm(table, 1, 1);
	CHECK(readable(table->fd, 0));
	CHECK_EQ(next_event(table->fd).deadline_ns, 1);
	CHECK_COUNTS(table->fd, 1, 0);
}

TEST(table_entry_moves_either_way)
{
	struct table *table = open_table(1);
	int64_t deadline = now() + HOUR;

	table_arm(table, 0, TWHEEL_NEVER);
	CHECK_EQ(table_arm(table, 0, deadline), TWHEEL_NEVER);
	CHECK_EQ(table_arm(table, 0, now() + 2 * MSEC), deadline);
	deadline = now() + 30 * MSEC;
	CHECK(table_arm(table, 0, deadline));
	CHECK_EQ(next_event(table->fd).deadline_ns, deadline);
}

TEST(table_event_is_withdrawn_until_it_is_read)
{
	struct table *table = open_table(3);
	int64_t later;

	table_arm_range(table, 0, 3, 5);
	CHECK(readable(table->fd, PATIENCE));
	later = now() + 20 * MSEC;
	CHECK_EQ(table_cancel(table, 0), 5);
	CHECK_EQ(table_arm(table, 1, later), 5);
	CHECK_EQ(table_arm(table, 2, 4), 5);
	CHECK_EQ(next_event(table->fd).deadline_ns + next_event(table->fd).deadline_ns, later + 4);
	CHECK_EQ(drain(table->fd), 0);
	CHECK(!readable(table->fd, 0));

	table_arm(table, 0, 6);
	CHECK_EQ(next_event(table->fd).key, 0);
}

TEST(table_inbox_is_emptied_by_look_by_with_no_call)
{
	struct table *table = open_table(2);
	int64_t deadline;

	/* If the kernel has emptied the inbox in the meantime, the protocol asks for a flush. */
	do {
		table_cancel(table, 1);
		deadline = now() + 100 * MSEC;
		CHECK_EQ(flush(table->fd, deadline), 0);
		entry_of(table, 1)->deadline_ns = deadline;
		table_post(table, 1, deadline);
	} while (deadline < *table->look_by_ns);
	CHECK_EQ(next_event(table->fd).deadline_ns, deadline);
	CHECK_EQ(*table->look_by_ns, TWHEEL_NEVER);
}

TEST(table_flush_empties_the_inbox_and_never_raises_look_by)
{
	struct table *table = open_table(600);
	int64_t deadline = now() + HOUR, look_by;

	table_arm_range(table, 0, 600, deadline);
	look_by = *table->look_by_ns;
	CHECK(look_by > now() && look_by <= deadline);
	CHECK_EQ(flush(table->fd, TWHEEL_NEVER), 0);
	CHECK_LE(*table->look_by_ns, look_by);
	for (uint32_t place = 0; place < table->layout.inbox_size; place++)
		CHECK_EQ(table->inbox[place], 0);
	for (int i = 0; i < 600; i++)
		CHECK(entry_of(table, i)->watch_ns && entry_of(table, i)->watch_ns <= deadline);
	CHECK_EQ(flush(table->fd, INT64_MIN), 0);
	CHECK_EQ(flush(table->fd, 0), 0);
	CHECK_COUNTS(table->fd, 600, 0);
}

TEST(table_is_seen_as_it_is_though_the_kernel_has_not_been_told)
{
	struct table *table = new_table(open_queue(), CLOCK_BOOTTIME, 100000);
	int64_t far = now_on(CLOCK_BOOTTIME) + HOUR;
	struct twheel_op op;

	table_arm_range(table, 0, 3, far);
	table_arm(table, 1, far + 1);
	table_cancel(table, 2);
	table_arm(table, 3, 9);
	CHECK_EQ(get(table->fd, 1, &op), TWHEEL_PENDING);
	CHECK(op.time_ns == far + 1 && op.clock == CLOCK_BOOTTIME);
	CHECK(!op.data && !op.interval_ns && !op.cell && op.flags == TWHEEL_F_ABS);
	CHECK_EQ(state_of(table->fd, 2), TWHEEL_ABSENT);
	CHECK_EQ(state_of(table->fd, 3), TWHEEL_EXPIRED);
	CHECK_EQ(state_of(table->fd, 99999), TWHEEL_ABSENT);
	CHECK_EQ(state_of(table->fd, 100000), TWHEEL_ABSENT);
	CHECK_EQ(state_of(table->fd, 1ULL << 32), TWHEEL_ABSENT);
	CHECK_COUNTS(table->fd, 2, 1);
	CHECK_EQ(fdinfo_number(table->fd, "pending"), 2);
	CHECK_EQ(fdinfo_number(table->fd, "expired"), 1);
}

TEST(table_listing_yields_each_entry_once_across_gaps)
{
	enum {
		COUNT = 40,
		GAP = 25013
	};
	struct table *table = open_table(COUNT * GAP);
	uint64_t cursor = 0, seen = 0;
	struct twheel_op ops[7];
	int written;

	for (int i = 0; i < COUNT; i++)
		table_arm(table, i * GAP, TWHEEL_NEVER - i);
	CHECK_EQ(list(table->fd, &cursor, map_read_only(NULL, 4096), 7, 0), -EFAULT);
	while ((written = list(table->fd, &cursor, ops, 7, 0)) > 0) {
		for (const struct twheel_op *op = ops; op < ops + written; op++) {
			int i = op->key / GAP;

			CHECK(op->key % GAP == 0 && !(seen >> i & 1));
			CHECK_EQ(op->time_ns, TWHEEL_NEVER - i);
			seen |= 1ULL << i;
		}
	}
	CHECK_EQ(written, 0);
	CHECK_EQ(seen, (1ULL << COUNT) - 1);
	cursor = 1ULL << 32;
	CHECK_EQ(list(table->fd, &cursor, ops, 7, 0), 0);
}

TEST(table_signals_an_eventfd)
{
	struct table *table = open_table(2);
	int notice = eventfd(0, 0);
	eventfd_t count;

	CHECK_EQ(set_eventfd(table->fd, notice), 0);
	CHECK(!readable(notice, 0));
	table_arm(table, 1, now() + 2 * MSEC);
	CHECK(!eventfd_read(notice, &count));
	CHECK_EQ(set_eventfd(table->fd, notice), 0);
	CHECK(readable(notice, 0));
	CHECK_EQ(drain(table->fd), 1);
}

#define DUE 300

static ssize_t try_read(int fd, void *buffer, size_t size)
{
	ssize_t result = read(fd, buffer, size);

	return result < 0 ? -errno : result;
}

static void tally(int *outcomes, const struct twheel_event *events, int count)
{
	for (int i = 0; i < count; i++) {
		CHECK(events[i].key < DUE);
		CHECK_EQ(events[i].deadline_ns, 7);
		outcomes[events[i].key]++;
	}
}

/* After a read that fails, a cancel may or may not be in time, but it says which. */
TEST(table_read_that_fails_consumes_no_event)
{
	static const int writable[] = { 0, 1, 5, 100 };
	static struct twheel_event events[DUE];

	for (size_t r = 0; r < ARRAY_SIZE(writable); r++) {
		struct twheel_event *cramped = map_before_hole(writable[r] * sizeof(*events) + 16);
		struct table *table = open_table(DUE);
		int outcomes[DUE] = { 0 }, got;
		ssize_t size;

		table_arm_range(table, 0, DUE, 7);
		CHECK(read(table->fd, events, sizeof(*events) - 1) == -1 && errno == EINVAL);
		size = try_read(table->fd, cramped, sizeof(events));
		CHECK(size == -EFAULT || (size > 0 && size % sizeof(*events) == 0));
		got = size < 0 ? 0 : size / sizeof(*events);
		CHECK_LE(got, writable[r]);
		tally(outcomes, cramped, got);
		CHECK_EQ(try_read(table->fd, map_read_only(NULL, 4096), 4096), -EFAULT);
		CHECK_COUNTS(table->fd, 0, DUE - got);
		for (int i = 0; i < DUE; i += 2)
			outcomes[i] += !!table_cancel(table, i);
		while (readable(table->fd, 0))
			tally(outcomes, events, read_events(table->fd, events, 3));
		for (int i = 0; i < DUE; i++)
			CHECK_EQ(outcomes[i], 1);
		CHECK_COUNTS(table->fd, 0, 0);
	}
}

TEST(table_event_kept_by_a_failed_read_goes_to_the_next_sleeper)
{
	struct table *table = new_table(open_blocking_queue(), CLOCK_MONOTONIC, 2);

	table_arm(table, 1, 1);
	CHECK_EQ(try_read(table->fd, map_read_only(NULL, 4096), 4096), -EFAULT);
	CHECK_EQ(finish_task(start_task(read_one_key, table->fd, NULL)), 1);
	table_arm(table, 1, 1);
	CHECK_EQ(try_read(table->fd, map_read_only(NULL, 4096), 4096), -EFAULT);
	close_table(table);
}
