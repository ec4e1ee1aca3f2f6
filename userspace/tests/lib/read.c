// SPDX-License-Identifier: MIT
/* Waiting for events: time-outs, signals, the descriptor and threads. */
#include <fcntl.h>
#include <sys/epoll.h>

#include "support.h"

TEST(read_waits_out_its_time_out)
{
	struct twheel *queue = open_queue();
	struct twheel_event event;

	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	/* The descriptor's own mode makes no difference. */
	for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
		int64_t start_ns = monotonic_now();

		CHECK_EQ(fcntl(twheel_fd(queue), F_SETFL, flags), 0);
		CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
		CHECK_EQ(twheel_read(queue, &event, 1, INT64_MIN), 0);
		CHECK_EQ(twheel_read(queue, &event, 1, 20 * MS), 0);
		CHECK_GE(monotonic_now(), start_ns + 20 * MS);
		CHECK_EQ(twheel_arm(queue, 2, 0, 10 * MS), TWHEEL_ABSENT);
		CHECK_EQ(twheel_read(queue, &event, 1, flags ? TWHEEL_NEVER : TWHEEL_NEVER - 1), 1);
	}
	CHECK_EQ(twheel_read(queue, &event, 0, 0), -EINVAL);
	twheel_close(queue);
}

TEST(read_is_interrupted_by_a_signal)
{
	struct twheel *queue = open_queue();
	struct twheel_event event;

	keep_interrupting();
	CHECK_EQ(twheel_read(queue, &event, 1, TWHEEL_NEVER), -EINTR);
	CHECK_EQ(twheel_read(queue, &event, 1, HOUR), -EINTR);
	twheel_close(queue);
}

TEST(read_leaves_the_descriptor_readable_while_events_wait)
{
	struct twheel *queue = open_queue();
	struct twheel_event events[4];

	CHECK(!readable(twheel_fd(queue), 0));
	for (int key = 0; key < 3; key++)
		CHECK_EQ(twheel_arm(queue, key, 0, 0), TWHEEL_ABSENT);
	CHECK(readable(twheel_fd(queue), PATIENCE));
	CHECK_EQ(twheel_read(queue, events, 2, 0), 2);
	CHECK(readable(twheel_fd(queue), PATIENCE));
	CHECK_EQ(twheel_read(queue, events + 2, 2, 0), 1);
	for (int key = 0; key < 3; key++)
		CHECK_EQ(events[key].key, key);
	CHECK(!readable(twheel_fd(queue), 20 * MS));
	twheel_close(queue);
}

TEST(read_until_empty_works_with_edge_triggered_epoll)
{
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET };
	struct twheel *queue = open_queue();
	int epoll = epoll_create1(0), left = 20;
	struct twheel_event event;

	CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(queue), &watch), 0);
	for (int key = 0; key < left; key++)
		CHECK_EQ(twheel_arm(queue, key, 0, key / 2 * 5 * MS), TWHEEL_ABSENT);
	while (left) {
		CHECK_EQ(epoll_wait(epoll, &watch, 1, PATIENCE / MS), 1);
		while (twheel_read(queue, &event, 1, 0) == 1)
			left--;
	}
	twheel_close(queue);
}

static void *read_for_ever(void *queue)
{
	struct twheel_event event;

	CHECK_EQ(twheel_read(queue, &event, 1, TWHEEL_NEVER), 1);
	CHECK_EQ(event.data, 2);
	return NULL;
}

TEST(read_wakes_when_another_thread_brings_a_timer_forward)
{
	struct twheel *queue = open_queue();
	pthread_t reader;

	CHECK_EQ(twheel_arm(queue, 1, 1, HOUR), TWHEEL_ABSENT);
	reader = start_thread(read_for_ever, queue);
	sleep_for(20 * MS);
	CHECK_EQ(twheel_arm(queue, 1, 2, 20 * MS), TWHEEL_PENDING);
	join_thread(reader);
	twheel_close(queue);
}

#define THREADS 3
#define KEYS_EACH 1000
#define LAST_KEYS (THREADS * KEYS_EACH)

static struct {
	struct twheel *queue;
	int next_writer;
	int outcomes[LAST_KEYS];
	int total;
} race;

static void record_outcome(uint64_t key)
{
	count_up(&race.outcomes[key]);
	count_up(&race.total);
}

static void *arm_and_cancel(void *unused)
{
	int first = __atomic_fetch_add(&race.next_writer, KEYS_EACH, __ATOMIC_RELAXED);

	test_seed(first);
	for (int key = first; key < first + KEYS_EACH; key++) {
		CHECK_EQ(twheel_arm(race.queue, key, 0, test_random() % (2 * MS)), TWHEEL_ABSENT);
		if (key % 2 && key - 8 >= first && twheel_cancel(race.queue, key - 8) > 0)
			record_outcome(key - 8);
	}
	return NULL;
}

static void *read_until_a_last_key(void *unused)
{
	for (;;) {
		struct twheel_event event = next_event(race.queue);

		if (event.key >= LAST_KEYS)
			return NULL;
		record_outcome(event.key);
	}
}

TEST(read_and_cancel_race_to_one_outcome)
{
	pthread_t writers[THREADS], readers[THREADS];

	race.queue = open_queue();
	for (int i = 0; i < THREADS; i++) {
		readers[i] = start_thread(read_until_a_last_key, NULL);
		writers[i] = start_thread(arm_and_cancel, NULL);
	}
	for (int i = 0; i < THREADS; i++)
		join_thread(writers[i]);
	wait_for_count(&race.total, LAST_KEYS);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(twheel_arm(race.queue, LAST_KEYS + i, 0, 0), TWHEEL_ABSENT);
	for (int i = 0; i < THREADS; i++)
		join_thread(readers[i]);
	for (int key = 0; key < LAST_KEYS; key++)
		CHECK_EQ(race.outcomes[key], 1);
	twheel_close(race.queue);
}
