// SPDX-License-Identifier: MIT
/* What only the kernel back end does, and life without it. */
#include <fcntl.h>
#include <sys/eventfd.h>

#include "../support.h"

#define NOBODY 65534

static void use_adopted(void *fd)
{
	struct twheel_cell cell;
	struct twheel *queue;

	CHECK_EQ(twheel_adopt(&queue, dup(*(int *)fd)), 0);
	CHECK_EQ(twheel_get_backend(queue), TWHEEL_BACKEND_KERNEL);
	CHECK_EQ(twheel_cell_at(queue, 0, &cell), 0);
	twheel_cell_touch(&cell, TWHEEL_NEVER);
	CHECK_EQ(twheel_arm(queue, 2, 0, MS), TWHEEL_ABSENT);
	twheel_close(queue);
}

TEST(module_queue_and_cells_are_shared_with_an_adopter)
{
	struct twheel *queue = open_configured((struct twheel_config){ .cells = 1 });
	struct twheel_op op = twheel_op_arm(1, 0, 0);
	int fd = twheel_fd(queue);
	struct twheel_cell cell;

	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(twheel_cell_reset(queue, &cell, &op), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_adopted, &fd));
	CHECK_EQ(next_event(queue).key, 2);
	CHECK_EQ(twheel_cancel(queue, 1), TWHEEL_PENDING);
	twheel_close(queue);
}

TEST(module_adopted_descriptor_may_block_and_is_closed_with_the_queue)
{
	int fd = open("/dev/twheel", O_RDWR);
	struct twheel_event event;
	struct twheel *queue;

	CHECK_EQ(twheel_adopt(&queue, fd), 0);
	CHECK_EQ(twheel_fd(queue), fd);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
	CHECK_EQ(twheel_read(queue, &event, 1, 5 * MS), 0);
	twheel_close(queue);
	CHECK_EQ(close(fd), -1);
}

TEST(module_signals_an_eventfd_until_it_is_detached)
{
	struct twheel *queue = open_queue();
	int fd = eventfd(0, 0);
	eventfd_t count;

	CHECK_EQ(twheel_set_eventfd(queue, twheel_fd(queue)), -EINVAL);
	CHECK_EQ(twheel_set_eventfd(queue, fd), 0);
	CHECK_EQ(twheel_arm(queue, 1, 0, 5 * MS), TWHEEL_ABSENT);
	CHECK_EQ(eventfd_read(fd, &count), 0);
	CHECK_EQ(info_of(queue).expired, 1);
	CHECK_EQ(twheel_set_eventfd(queue, -1), 0);
	CHECK_EQ(twheel_arm(queue, 2, 0, 0), TWHEEL_ABSENT);
	CHECK(!readable(fd, 10 * MS));
	twheel_close(queue);
}

static void open_without_the_device(void *wanted)
{
	int error = *(int *)wanted;
	struct twheel_sched *sched;
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0), error);
	CHECK_EQ(twheel_sched_new(&sched, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_BEST, NULL), error);
	CHECK_CONTAINS(twheel_strerror(error), error == -EACCES ? "group" : "modprobe twheel");
	unsetenv("TWHEEL_BACKEND");
	sched = new_sched(TWHEEL_SCHED_LOOP);
	CHECK_EQ(twheel_get_backend(twheel_sched_queue(sched)), TWHEEL_BACKEND_PROCESS);
	CHECK_EQ(twheel_fallback_error(twheel_sched_queue(sched)), error);
	twheel_sched_free(sched);
}

TEST(module_denied_says_what_to_do_and_falls_back)
{
	require_guest();
	CHECK_EQ(setuid(NOBODY), 0);
	open_without_the_device(&(int){ -EACCES });
}

/* Leaves the module as it was even if @run fails, for the tests that follow. */
static void with_module(const char *parameters, void (*run)(void *), void *arg)
{
	bool passed;

	remove_module();
	if (parameters)
		CHECK_EQ(load_module(parameters), 0);
	passed = passes_in_child(run, arg);
	reload_module("");
	CHECK(passed);
}

TEST(module_missing_says_what_to_do_and_falls_back)
{
	with_module(NULL, open_without_the_device, &(int){ -ENODEV });
}

static void restore_after_upgrade(void *due_ns)
{
	struct twheel *queue = open_queue();
	struct twheel_op op;

	CHECK_EQ(twheel_restore(queue, "timers", 0, NULL, 0), 2);
	CHECK_EQ(info_of(queue).resolution_ns, 250 * TWHEEL_USEC);
	CHECK_EQ(next_event(queue).deadline_ns, *(int64_t *)due_ns);
	CHECK_EQ(twheel_get(queue, 2, &op), TWHEEL_PENDING);
	CHECK_EQ(op.time_ns, *(int64_t *)due_ns + HOUR);
}

TEST(module_of_another_geometry_restores_a_snapshot)
{
	int64_t due_ns = monotonic_now() + TWHEEL_SEC;
	struct twheel_op ops[] = { twheel_op_arm_at(1, 0, CLOCK_MONOTONIC, due_ns),
				   twheel_op_arm_at(2, 0, CLOCK_MONOTONIC, due_ns + HOUR) };
	struct twheel *queue = open_queue();

	enter_scratch_directory();
	CHECK_EQ(twheel_apply_many(queue, ops, 2, NULL), 2);
	CHECK_EQ(twheel_save(queue, "timers", NULL, 0), 2);
	twheel_close(queue);
	with_module("tick_ns=250000 wheel_size=64", restore_after_upgrade, &due_ns);
}
