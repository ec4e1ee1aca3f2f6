// SPDX-License-Identifier: MIT
#include "support.h"

TEST(delay_queue_take_blocks_times_out_or_does_not_wait)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	int64_t start_ns = monotonic_now();
	struct twheel_task task;
	uint64_t handle;
	int late, soon;

	CHECK_EQ(twheel_sched_peek(sched, &task), 0);
	CHECK_EQ(twheel_sched_put(sched, HOUR, &late, NULL), 0);
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), 0);
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 20 * MS), 0);
	CHECK_GE(monotonic_now(), start_ns + 20 * MS);
	CHECK_EQ(twheel_sched_put(sched, 20 * MS, &soon, &handle), 0);
	CHECK_EQ(twheel_sched_count(sched), 2);
	CHECK_EQ(twheel_sched_peek(sched, &task), 1);
	CHECK(task.arg == &soon);
	CHECK_EQ(twheel_sched_take(sched, &task, 1, TWHEEL_NEVER), 1);
	CHECK(task.arg == &soon);
	CHECK_GE(monotonic_now(), start_ns + 40 * MS);
	CHECK_EQ(twheel_sched_get(sched, handle, NULL), TWHEEL_EXPIRED);
	CHECK_EQ(twheel_sched_peek(sched, &task), 1);
	CHECK(task.arg == &late);

	CHECK_EQ(twheel_sched_take(sched, &task, 0, 0), -EINVAL);
	CHECK_EQ(twheel_sched_after(sched, 0, must_not_run, NULL, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), -EINVAL);
	keep_interrupting();
	CHECK_EQ(twheel_sched_take(sched, &task, 1, TWHEEL_NEVER), -EINTR);
	twheel_sched_free(sched);
}

TEST(delay_queue_descriptor_is_readable_while_any_is_due)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_task task;

	CHECK_EQ(twheel_sched_fd(sched), twheel_fd(twheel_sched_queue(sched)));
	for (int i = 0; i < 3; i++)
		CHECK_EQ(twheel_sched_put(sched, 0, NULL, NULL), 0);
	for (int i = 0; i < 3; i++) {
		CHECK(readable(twheel_sched_fd(sched), PATIENCE));
		CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), 1);
	}
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), 0);
	CHECK(!readable(twheel_sched_fd(sched), 20 * MS));
	twheel_sched_free(sched);
}

TEST(delay_queue_keeps_ties_in_order_through_a_burst)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	int64_t due_ns = monotonic_now() + 200 * MS;
	struct twheel_task tasks[100];

	for (intptr_t i = 0; i < 5000; i++)
		CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, due_ns, NULL, (void *)i, NULL), 0);
	for (intptr_t turn = 0; turn < 5000;) {
		CHECK_EQ(twheel_sched_take(sched, tasks, 100, PATIENCE), 100);
		for (int i = 0; i < 100; i++)
			CHECK_EQ((uintptr_t)tasks[i].arg, turn++);
	}
	twheel_sched_free(sched);
}

TEST(delay_queue_offers_a_periodic_task_again)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_task task, next;

	CHECK_EQ(twheel_sched_every(sched, 0, 5 * MS, NULL, NULL, NULL), 0);
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), 1);
	for (int i = 0; i < 4; i++, task = next) {
		CHECK(readable(twheel_sched_fd(sched), PATIENCE));
		CHECK_EQ(twheel_sched_take(sched, &next, 1, PATIENCE), 1);
		CHECK_EQ(next.deadline_ns, task.deadline_ns + (task.overruns + 1) * 5 * MS);
	}
	twheel_sched_free(sched);
}

#define MODEL_SIZE 200

struct entry {
	uint64_t handle; /* 0 if it is not in the queue */
	int64_t deadline_ns;
	int turn;
};

static struct entry *earliest(struct entry *model)
{
	struct entry *best = NULL;

	for (struct entry *entry = model; entry < model + MODEL_SIZE; entry++)
		if (entry->handle &&
		    (!best || entry->deadline_ns < best->deadline_ns ||
		     (entry->deadline_ns == best->deadline_ns && entry->turn < best->turn)))
			best = entry;
	return best;
}

static void check_listing(struct twheel_sched *sched, const struct entry *model)
{
	struct twheel_task tasks[7];
	int listed, missing = 0;
	uint64_t cursor = 0;

	for (int i = 0; i < MODEL_SIZE; i++)
		missing += !!model[i].handle;
	CHECK_EQ(twheel_sched_count(sched), missing);
	for (; (listed = twheel_sched_list(sched, &cursor, tasks, 7)) > 0; missing -= listed)
		for (int i = 0; i < listed; i++)
			CHECK_EQ(tasks[i].handle, ((struct entry *)tasks[i].arg)->handle);
	CHECK_EQ(missing, 0);
}

/* Deadlines are long past or very far, so the model needs no clock. */
static void change_at_random(struct twheel_sched *sched, struct entry *entry, int turn)
{
	int64_t due_ns = test_random() % 20 + (test_random() % 4 ? 0 : TWHEEL_NEVER - 19);

	if (!entry->handle) {
		CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, due_ns, NULL, entry,
					 &entry->handle),
			 0);
	} else if (test_random() % 2) {
		CHECK_EQ(twheel_sched_reset_at(sched, entry->handle, CLOCK_MONOTONIC, due_ns),
			 TWHEEL_PENDING);
	} else {
		CHECK_EQ(twheel_sched_cancel(sched, entry->handle), TWHEEL_PENDING);
		entry->handle = 0;
	}
	entry->deadline_ns = due_ns;
	entry->turn = turn;
}

TEST(delay_queue_agrees_with_a_model)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	struct entry model[MODEL_SIZE] = { 0 };

	for (int turn = 0; turn < 10000; turn++) {
		struct twheel_task task;
		struct entry *first;
		bool due;

		change_at_random(sched, &model[test_random() % MODEL_SIZE], turn);
		first = earliest(model);
		CHECK_EQ(twheel_sched_peek(sched, &task), !!first);
		CHECK(!first || task.arg == first);
		if (turn % 500 == 0)
			check_listing(sched, model);
		if (test_random() % 4)
			continue;
		due = first && first->deadline_ns < 20;
		CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), due);
		if (due) {
			CHECK_EQ(task.handle, first->handle);
			first->handle = 0;
		}
	}
	twheel_sched_free(sched);
}

static void check_handed_back(const struct twheel_task *task, void *context)
{
	int64_t *last_ns = context;

	CHECK_GE(task->deadline_ns, *last_ns);
	*last_ns = task->deadline_ns;
}

/* Deadlines that rise or fall for a while make runs, which cancels then cut at both ends. */
TEST(delay_queue_hands_back_rising_and_falling_runs_in_order)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	int64_t due_ns = 0, step_ns = 1, last_ns = INT64_MIN;
	uint64_t recent[8] = { 0 };
	int pending = 0;

	for (int i = 0; i < 40000; i++, pending++) {
		if (test_random() % 50 == 0)
			step_ns = -step_ns;
		due_ns += step_ns;
		CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, due_ns, NULL, NULL,
					 &recent[i % 8]),
			 0);
		if (test_random() % 2)
			pending -= twheel_prevent(sched, recent[test_random() % 8]);
	}
	CHECK_EQ(twheel_sched_stop(sched, check_handed_back, &last_ns), pending);
	twheel_sched_free(sched);
}

static int consumed;

static void *consume(void *sched)
{
	struct twheel_task task;
	int result;

	while ((result = twheel_sched_take(sched, &task, 1, TWHEEL_NEVER)) == 1) {
		count_run(sched, &task);
		count_up(&consumed);
	}
	CHECK_EQ(result, -ESHUTDOWN);
	return NULL;
}

TEST(delay_queue_gives_each_task_to_one_taker_and_stop_wakes_them_all)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	static int taken[2000];
	pthread_t takers[4];

	for (size_t i = 0; i < ARRAY_SIZE(takers); i++)
		takers[i] = start_thread(consume, sched);
	CHECK_EQ(twheel_sched_put(sched, HOUR, NULL, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		CHECK_EQ(twheel_sched_put(sched, test_random() % (50 * MS), &taken[i], NULL), 0);
	wait_for_count(&consumed, ARRAY_SIZE(taken));
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 1);
	for (size_t i = 0; i < ARRAY_SIZE(takers); i++)
		join_thread(takers[i]);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		CHECK_EQ(taken[i], 1);
	twheel_sched_free(sched);
}
