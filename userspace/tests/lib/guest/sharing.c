// SPDX-License-Identifier: MIT
/* A child shares the queues and tables of a parent that asked for that. */
#include "../support.h"

static struct twheel_table *table;
static struct twheel_cell cell;

static void use_inherited(void *queue)
{
	CHECK_EQ(twheel_cancel(queue, 1), TWHEEL_PENDING);
	twheel_cell_touch(&cell, 7);
	CHECK_EQ(twheel_table_cancel(table, 0), TWHEEL_PENDING);
	CHECK_EQ(twheel_table_arm(table, 1, 1), TWHEEL_ABSENT);
}

static void share(enum twheel_backend backend, unsigned int flags)
{
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, backend, flags), 0);
	CHECK_EQ(twheel_table_open(&table, backend, CLOCK_MONOTONIC, 2, flags), 0);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .cells = 1 }), 0);
	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 0, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_inherited, queue));
	CHECK_EQ(timers_in(queue), 0);
	CHECK_EQ(*cell.deadline_ns, 7);
	CHECK_EQ(next_event(twheel_table_queue(table)).key, 1);
}

TEST(module_is_shared_with_a_child_on_request)
{
	share(TWHEEL_BACKEND_KERNEL, 0);
	share(TWHEEL_BACKEND_BEST, TWHEEL_OPEN_INHERIT);
}

static void use_alarm(enum twheel_backend backend, enum twheel_backend expected)
{
	struct twheel_alarm *alarm;

	CHECK_EQ(twheel_alarm_open(&alarm, backend, 0), 0);
	CHECK_EQ(twheel_alarm_get_backend(alarm), expected);
	CHECK_EQ(twheel_alarm_set(alarm, 0), 0);
	CHECK(twheel_alarm_rang(alarm));
}

TEST(module_denied_leaves_an_alarm_to_the_process)
{
	struct twheel_alarm *alarm;

	require_guest();
	unsetenv("TWHEEL_BACKEND");
	use_alarm(TWHEEL_BACKEND_BEST, TWHEEL_BACKEND_KERNEL);
	CHECK_EQ(setuid(65534), 0);
	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_KERNEL, 0), -EACCES);
	use_alarm(TWHEEL_BACKEND_BEST, TWHEEL_BACKEND_PROCESS);
}
