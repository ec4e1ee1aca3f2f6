// SPDX-License-Identifier: MIT
/* read() and readv(): buffers, blocking and several readers. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../support/table.h"
#include "../support/tasks.h"

#define EVENT sizeof(struct twheel_event)
#define READERS 4

static struct twheel_event events[1000];

static int queue_with_events(size_t count)
{
	int fd = open_queue();

	apply_range(fd, ARM(0, .time_ns = 0), count);
	return fd;
}

static void check_next_keys(int fd, int first, int end)
{
	CHECK_EQ(read_events(fd, events, ARRAY_SIZE(events)), end - first);
	for (int i = 0; i < end - first; i++)
		CHECK_EQ(events[i].key, first + i);
}

TEST(read_without_events_gets_eagain)
{
	int fd = open_blocking_queue();

	CHECK(!fcntl(fd, F_SETFL, O_NONBLOCK));
	CHECK_EQ(read_events(fd, events, 1), -EAGAIN);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(read_events(fd, events, 1), -EAGAIN);
	CHECK(untouched(events, EVENT));
}

TEST(read_refuses_less_than_one_event)
{
	int fd = open_blocking_queue();

	for (int waiting = 0; waiting < 2; waiting++) {
		for (size_t size = 0; size < EVENT; size++) {
			CHECK_EQ(read(fd, events, size), -1);
			CHECK_EQ(errno, EINVAL);
		}
		CHECK_EQ(arm(fd, 1, 0), waiting ? TWHEEL_EXPIRED : TWHEEL_ABSENT);
	}
}

TEST(read_returns_the_whole_events_that_fit)
{
	int fd = queue_with_events(900);

	memset(events, POISON, sizeof(events));
	CHECK_EQ(read(fd, events, 4 * EVENT - 1), 3 * EVENT);
	CHECK(untouched(events + 3, EVENT));
	CHECK_COUNTS(fd, 0, 897);
	check_next_keys(fd, 3, 900);
}

TEST(read_takes_an_unaligned_buffer)
{
	int fd = queue_with_events(2);

	CHECK_EQ(read(fd, (char *)events + 1, 2 * EVENT), 2 * EVENT);
	memmove(events, (char *)events + 1, 2 * EVENT);
	CHECK_EQ(events[1].key, 1);
}

TEST(read_frees_the_key)
{
	int fd = queue_with_events(1);

	CHECK_EQ(state_of(fd, 0), TWHEEL_EXPIRED);
	CHECK_EQ(next_event(fd).key, 0);
	CHECK_EQ(state_of(fd, 0), TWHEEL_ABSENT);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(read_follows_the_order_of_expiry)
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 3, 0), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 0, MSEC), TWHEEL_ABSENT);
	await_expired(fd, 2);
	CHECK_EQ(arm(fd, 1, -SEC), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 2, -HOUR), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 3, 0), TWHEEL_EXPIRED);
	check_next_keys(fd, 0, 4);
}

TEST(read_that_fails_consumes_nothing)
{
	void *bad[] = { NULL, map_read_only(NULL, sizeof(events)), map_before_hole(EVENT - 8) };
	int fd = queue_with_events(100);

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK_EQ(read(fd, bad[i], 100 * EVENT), -1);
		CHECK_EQ(errno, EFAULT);
	}
	check_next_keys(fd, 0, 100);
}

TEST(read_that_fails_keeps_a_periodic_event)
{
	int fd = open_queue();

	CHECK_EQ(apply(fd, ARM(1, .time_ns = -90 * MINUTE, .interval_ns = HOUR)), TWHEEL_ABSENT);
	CHECK_EQ(read(fd, map_before_hole(8), EVENT), -1);
	CHECK_COUNTS(fd, 0, 1);
	CHECK_EQ(next_event(fd).overruns, 1);
}

TEST(read_into_a_hole_consumes_only_what_it_returns)
{
	struct twheel_event *buffer = map_before_hole(150 * EVENT + 8);
	int fd = queue_with_events(200);

	CHECK_EQ(read(fd, buffer, 200 * EVENT), 150 * EVENT);
	CHECK_EQ(buffer[149].key, 149);
	check_next_keys(fd, 150, 200);
}

/* @offset bytes before a page that has yet to be touched. */
static void *before_a_fresh_page(size_t offset)
{
	char *pages = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	pages[0] = 1;
	return pages + getpagesize() - offset;
}

/* On arm64, a copy that meets such a page can stop short of an item that is wholly before it. */
TEST_TIMEOUT(read_and_list_go_on_into_a_fresh_page_from_any_offset, 60)
{
	struct table *table = open_table(8);

	for (size_t offset = 1; offset <= 128; offset++) {
		int fds[] = { queue_with_events(8), table->fd };

		table_arm_range(table, 0, 8, 7);
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
			CHECK_EQ(list(fds[i], NULL, before_a_fresh_page(offset), 8, 0), 8);
			CHECK_EQ(read(fds[i], before_a_fresh_page(offset), 8 * EVENT), 8 * EVENT);
		}
		close(fds[0]);
	}
}

TEST(readv_splits_events_across_buffers)
{
	char *bytes = (char *)events;
	struct iovec parts[] = { { bytes, 5 }, { NULL, 0 }, { bytes + 5, 40 }, { bytes + 45, 60 } };
	int fd = queue_with_events(5);

	CHECK_EQ(readv(fd, parts, ARRAY_SIZE(parts)), 3 * EVENT);
	for (int i = 0; i < 3; i++) {
		CHECK_EQ(events[i].key, i);
		CHECK_EQ(events[i].clock, CLOCK_MONOTONIC);
	}
	parts[2].iov_base = map_before_hole(0);
	CHECK_EQ(readv(fd, parts, ARRAY_SIZE(parts)), -1);
	CHECK_EQ(errno, EFAULT);
	check_next_keys(fd, 3, 5);
}

TEST(read_blocks_until_a_timer_expires)
{
	int fd = open_blocking_queue();

	for (int64_t delay = 0; delay <= 5 * MSEC; delay += 5 * MSEC) {
		struct task *reader = start_task(read_one_key, fd, NULL);

		await_sleep(reader);
		CHECK_EQ(arm(fd, 7, delay), TWHEEL_ABSENT);
		CHECK_EQ(finish_task(reader), 7);
	}
}

TEST(read_is_interrupted_by_a_signal)
{
	struct task *reader = start_task(read_one_key, open_blocking_queue(), NULL);

	await_sleep(reader);
	interrupt_task(reader);
	CHECK_EQ(finish_task(reader), -EINTR);
}

static void start_readers(int fd, struct task **readers, long *sleeps)
{
	for (int i = 0; i < READERS; i++) {
		readers[i] = start_task(read_one_key, fd, NULL);
		await_sleep(readers[i]);
	}
	for (int i = 0; i < READERS; i++)
		sleeps[i] = await_sleep(readers[i]);
}

static int await_first_done(struct task **readers)
{
	for (int i = 0;; i = (i + 1) % READERS) {
		if (readers[i]->done)
			return i;
		sleep_for(MSEC);
	}
}

TEST(read_one_event_wakes_one_reader)
{
	int fd = open_blocking_queue(), woken;
	struct task *readers[READERS];
	long sleeps[READERS];

	start_readers(fd, readers, sleeps);
	CHECK_EQ(arm(fd, 7, MSEC), TWHEEL_ABSENT);
	woken = await_first_done(readers);
	CHECK_EQ(readers[woken]->result, 7);
	for (int i = 0; i < READERS; i++)
		if (i != woken)
			CHECK_EQ(await_sleep(readers[i]), sleeps[i]);
}

TEST(read_no_reader_sleeps_while_events_wait)
{
	int fd = open_blocking_queue();
	struct task *readers[READERS];
	long sleeps[READERS], seen = 0;

	start_readers(fd, readers, sleeps);
	apply_range(fd, ARM(0, .time_ns = MSEC), READERS);
	for (int i = 0; i < READERS; i++)
		seen |= 1L << finish_task(readers[i]);
	CHECK_EQ(seen, (1 << READERS) - 1);
}

static long read_into_hole(struct task *task)
{
	return read(task->fd, task->context, EVENT) < 0 ? -errno : 0;
}

TEST(read_that_faults_wakes_the_next_reader)
{
	int fd = open_blocking_queue();
	struct task *faulty = start_task(read_into_hole, fd, map_before_hole(0)), *sound;

	await_sleep(faulty);
	sound = start_task(read_one_key, fd, NULL);
	await_sleep(sound);
	CHECK_EQ(arm(fd, 7, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(finish_task(sound), 7);
	CHECK_EQ(arm(fd, 8, 0), TWHEEL_ABSENT);
	CHECK_EQ(finish_task(faulty), -EFAULT);
}
