// SPDX-License-Identifier: MIT
/* Cells: the mapping, and postponing through it. */
#include <sys/mman.h>
#include <unistd.h>

#include "../support/tasks.h"

#define CELL_TIMER(id, index, delay) \
	ARM(id, .time_ns = (delay), .cell = (index), .flags = TWHEEL_F_CELL)

static atomic_int_least64_t *cells;

static int queue_with_cells(uint32_t count)
{
	int fd = open_queue();

	cells = map_cells(fd, count);
	return fd;
}

static int map_error(int fd, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset) == MAP_FAILED ? errno :
											   0;
}

TEST(cells_start_as_zeros_and_are_the_same_in_every_mapping)
{
	int fd = queue_with_cells(2000);
	atomic_int_least64_t *again = map_cells(fd, 2000), *foreign = map_cells(open_queue(), 2000);

	for (int i = 0; i < 2000; i++) {
		CHECK_EQ(cells[i], 0);
		cells[i] = i + 1;
		CHECK_EQ(again[i], i + 1);
		CHECK_EQ(foreign[i], 0);
	}
	CHECK(!munmap(cells, 2000 * sizeof(*cells)) && !munmap(again, 2000 * sizeof(*cells)));
	CHECK_EQ(map_cells(fd, 2000)[1999], 2000);
}

TEST(cells_refuse_a_bad_mapping)
{
	size_t page = getpagesize();
	int fd = open_queue();

	CHECK_EQ(map_error(fd, page, MAP_SHARED, 0), EINVAL);
	cells = map_cells(fd, page / sizeof(*cells) + 1);
	CHECK_EQ(map_error(fd, page, MAP_PRIVATE, 0), EINVAL);
	CHECK_EQ(map_error(fd, 2 * page + 1, MAP_SHARED, 0), EINVAL);
	CHECK_EQ(map_error(fd, page, MAP_SHARED, 2 * page), EINVAL);
	CHECK_EQ(map_error(fd, 2 * page, MAP_SHARED, 0), 0);
	CHECK(mremap(cells, 2 * page, 4 * page, MREMAP_MAYMOVE) == MAP_FAILED);
}

TEST(cells_refuse_a_bad_timer)
{
	int fd = open_queue();

	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, HOUR)), -EINVAL);
	CHECK_EQ(configure(fd, CONFIG(.cells = 10)), 0);
	CHECK_EQ(apply(fd, CELL_TIMER(1, 10, HOUR)), -EINVAL);
	CHECK_EQ(apply(fd, CELL_TIMER(1, UINT32_MAX, HOUR)), -EINVAL);
	CHECK_EQ(apply(fd, ARM(1, .cell = 1)), -EINVAL);
	CHECK_EQ(apply(fd, ARM(1, .interval_ns = SEC, .flags = TWHEEL_F_CELL)), -EINVAL);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(cells_need_not_be_mapped)
{
	int fd = open_queue();

	CHECK_EQ(configure(fd, CONFIG(.cells = 10)), 0);
	CHECK_EQ(apply(fd, CELL_TIMER(1, 9, MSEC)), TWHEEL_ABSENT);
	CHECK_EQ(next_event(fd).key, 1);
}

TEST(cells_give_the_later_of_two_deadlines)
{
	int fd = queue_with_cells(1);

	for (int i = 0; i < 2 * CLOCK_COUNT; i++) {
		int clock = all_clocks[i / 2];
		int64_t sooner = now_on(clock) + 2 * MSEC, later = sooner + 15 * MSEC + 1;

		cells[0] = i % 2 ? sooner : later;
		CHECK_EQ(apply(fd, ARM(1, .time_ns = i % 2 ? later : sooner, .clock = clock,
				       .flags = TWHEEL_F_ABS | TWHEEL_F_CELL)),
			 TWHEEL_ABSENT);
		CHECK(readable(fd, PATIENCE));
		CHECK_GE(now_on(clock), later);
		CHECK_EQ(next_event(fd).deadline_ns, later);
	}
}

TEST(cells_take_any_value)
{
	int fd = queue_with_cells(2);

	cells[0] = INT64_MIN;
	cells[1] = TWHEEL_NEVER;
	CHECK_EQ(apply(fd, CELL_TIMER(0, 0, MSEC)), TWHEEL_ABSENT);
	CHECK_EQ(apply(fd, CELL_TIMER(1, 1, MSEC)), TWHEEL_ABSENT);
	CHECK_EQ(next_event(fd).key, 0);
	CHECK(!readable(fd, 10 * MSEC));
	CHECK_EQ(deadline_of(fd, 1), TWHEEL_NEVER);
	CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
}

TEST(cells_are_looked_at_again_by_read)
{
	int fd = queue_with_cells(2);
	int64_t later = now() + 300 * MSEC;

	CHECK_EQ(apply(fd, CELL_TIMER(0, 0, 0)), TWHEEL_ABSENT);
	CHECK_EQ(apply(fd, CELL_TIMER(1, 1, 0)), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 2, 0), TWHEEL_ABSENT);
	cells[0] = later + HOUR;
	CHECK_EQ(next_event(fd).key, 1);
	CHECK_EQ(next_event(fd).key, 2);
	CHECK_COUNTS(fd, 1, 0);

	CHECK_EQ(apply(fd, CELL_TIMER(1, 1, -SEC)), TWHEEL_ABSENT);
	cells[1] = later;
	CHECK_EQ(next_event(fd).deadline_ns, later);
}

TEST(cells_can_turn_readable_into_eagain)
{
	int fd = queue_with_cells(1);

	apply_range(fd, CELL_TIMER(0, 0, 0), 500);
	CHECK(readable(fd, 0));
	cells[0] = now() + HOUR;
	CHECK_EQ(drain(fd), 0);
	CHECK(!readable(fd, 0));
	CHECK_COUNTS(fd, 500, 0);
}

TEST(cells_leave_a_blocking_read_blocked)
{
	int fd = open_blocking_queue();
	struct task *reader;

	cells = map_cells(fd, 1);
	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, 0)), TWHEEL_ABSENT);
	cells[0] = now() + HOUR;
	reader = start_task(read_one_key, fd, NULL);
	await_sleep(reader);
	CHECK_COUNTS(fd, 1, 0);
	CHECK_EQ(arm(fd, 2, 0), TWHEEL_ABSENT);
	CHECK_EQ(finish_task(reader), 2);
}

TEST(cells_show_in_get_and_list)
{
	int fd = queue_with_cells(4);
	int64_t later = now() + 2 * HOUR;
	struct twheel_op op;

	for (int64_t delay = 0; delay <= HOUR; delay += HOUR) {
		cells[3] = 0;
		CHECK_EQ(apply(fd, CELL_TIMER(1, 3, delay)), TWHEEL_ABSENT);
		cells[3] = later;
		CHECK_EQ(deadline_of(fd, 1), later);
		for (uint32_t flags = 0; flags <= TWHEEL_LIST_TAKE; flags++) {
			CHECK_EQ(list(fd, NULL, &op, 1, flags), 1);
			CHECK_EQ(op.time_ns, later);
			CHECK_EQ(op.flags, TWHEEL_F_ABS | TWHEEL_F_CELL);
			CHECK_EQ(op.cell, 3);
		}
	}
}

TEST(cells_are_never_written_by_the_kernel)
{
	int fd = queue_with_cells(1);

	cells[0] = 12345;
	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, HOUR)), TWHEEL_ABSENT);
	CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, MSEC)), TWHEEL_ABSENT);
	CHECK_EQ(next_event(fd).key, 1);
	CHECK_EQ(cells[0], 12345);
}

TEST(cells_bring_a_timer_forward_only_with_a_new_arm)
{
	int fd = queue_with_cells(1);

	cells[0] = now() + 2 * HOUR;
	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, HOUR)), TWHEEL_ABSENT);
	cells[0] = now();
	CHECK(!readable(fd, 10 * MSEC));
	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, MSEC)), TWHEEL_PENDING);
	CHECK_EQ(next_event(fd).key, 1);
}

TEST(cells_do_not_hold_a_timer_that_was_replaced_without_one)
{
	int fd = queue_with_cells(1);

	cells[0] = TWHEEL_NEVER;
	CHECK_EQ(apply(fd, CELL_TIMER(1, 0, 0)), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_PENDING);
	CHECK_EQ(next_event(fd).key, 1);
}

static void postpone_last_cell(int fd)
{
	map_cells(fd, 1 << 24)[(1 << 24) - 1] = TWHEEL_NEVER;
}

TEST(cells_at_the_end_of_the_largest_array_work_across_processes)
{
	int fd = queue_with_cells(1 << 24);

	CHECK_EQ(apply(fd, CELL_TIMER(1, (1 << 24) - 1, 0)), TWHEEL_ABSENT);
	CHECK_EQ(apply(fd, CELL_TIMER(2, (1 << 23) - 1, 0)), TWHEEL_ABSENT);
	in_child(postpone_last_cell, fd);
	CHECK_EQ(next_event(fd).key, 2);
	CHECK_COUNTS(fd, 1, 0);
}

/* A fault on a cell page must not need a lock that the call already holds. */
TEST(cells_can_be_the_buffers_of_calls_on_their_own_queue)
{
	size_t per_page = getpagesize() / sizeof(*cells);
	int fd = queue_with_cells(4 * per_page);

	CHECK_EQ(submit(fd, &ARM(5, .time_ns = 0), 1, (void *)cells), 1);
	CHECK_EQ(list(fd, NULL, (void *)(cells + per_page), 1, 0), 1);
	CHECK_EQ(read(fd, cells + 2 * per_page, 64), sizeof(struct twheel_event));
	CHECK_EQ(submit(fd, (void *)(cells + 3 * per_page), 1, NULL), -EINVAL);
	CHECK_EQ(cells[per_page], 5);
	CHECK_EQ(cells[2 * per_page], 5);
}
