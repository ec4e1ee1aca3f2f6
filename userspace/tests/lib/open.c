// SPDX-License-Identifier: MIT
/* Opening and closing, the choice of back end, and what the in-process one refuses. */
#include <fcntl.h>
#include <sys/eventfd.h>

#include "support.h"

static struct twheel *open_in_process(void)
{
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_PROCESS, 0), 0);
	return queue;
}

TEST(open_version_matches_the_header)
{
	CHECK_EQ(strcmp(twheel_version(), TWHEEL_VERSION), 0);
}

TEST(open_now_reads_each_clock)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_clocks); i++) {
		int64_t before_ns = twheel_now(all_clocks[i]);
		struct timespec now;

		CHECK_EQ(clock_gettime(all_clocks[i], &now), 0);
		CHECK_LE(before_ns, now.tv_sec * TWHEEL_SEC + now.tv_nsec);
		CHECK_GE(twheel_now(all_clocks[i]), now.tv_sec * TWHEEL_SEC + now.tv_nsec);
	}
}

TEST(open_every_error_has_a_message)
{
	for (int error = -200; error <= 1; error++)
		CHECK(*twheel_strerror(error));
	CHECK_CONTAINS(twheel_strerror(-ENODEV), "modprobe twheel");
	CHECK_CONTAINS(twheel_strerror(-EACCES), "group");
	CHECK_CONTAINS(twheel_strerror(-EDQUOT), "max_user_timers");
	CHECK_CONTAINS(twheel_strerror(-ENOSPC), "max_timers");
}

TEST(open_is_close_on_exec_unless_asked)
{
	struct twheel *queue = open_queue();
	enum twheel_backend backend = twheel_get_backend(queue);
	bool kernel = backend == TWHEEL_BACKEND_KERNEL;

	CHECK_EQ(fcntl(twheel_fd(queue), F_GETFD), FD_CLOEXEC);
	twheel_close(queue);
	CHECK_EQ(twheel_open(&queue, backend, TWHEEL_OPEN_INHERIT), kernel ? 0 : -EOPNOTSUPP);
	if (kernel) {
		CHECK_EQ(fcntl(twheel_fd(queue), F_GETFD), 0);
		twheel_close(queue);
	}
}

TEST(open_costs_one_descriptor_and_no_thread)
{
	int descriptors = entries_in("/proc/self/fd"), threads = entries_in("/proc/self/task");
	struct twheel *queue = open_queue();

	CHECK_EQ(twheel_arm(queue, 1, 0, MS), TWHEEL_ABSENT);
	next_event(queue);
	CHECK_EQ(entries_in("/proc/self/fd"), descriptors + 1);
	CHECK_EQ(entries_in("/proc/self/task"), threads);
	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	twheel_close(queue);
	twheel_close(NULL);
	CHECK_EQ(entries_in("/proc/self/fd"), descriptors);
}

TEST(open_refuses_bad_arguments)
{
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_BEST + 1, 0), -EINVAL);
	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_BEST, 1U << 31), -EINVAL);
	setenv("TWHEEL_BACKEND", "module", 1);
	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_BEST, 0), -ENOPROTOOPT);
	CHECK_CONTAINS(twheel_strerror(-ENOPROTOOPT), "TWHEEL_BACKEND");
}

TEST(open_environment_settles_only_the_best)
{
	struct twheel *queue;
	int kernel_error = twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0);

	if (!kernel_error)
		twheel_close(queue);
	setenv("TWHEEL_BACKEND", "process", 1);
	queue = open_queue();
	CHECK_EQ(twheel_get_backend(queue), TWHEEL_BACKEND_PROCESS);
	CHECK_EQ(twheel_fallback_error(queue), 0);
	twheel_close(queue);
	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0), kernel_error);
	if (!kernel_error) {
		CHECK_EQ(twheel_get_backend(queue), TWHEEL_BACKEND_KERNEL);
		twheel_close(queue);
	}

	setenv("TWHEEL_BACKEND", "kernel", 1);
	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_BEST, 0), kernel_error);
	if (!kernel_error)
		twheel_close(queue);
	queue = open_in_process();
	CHECK_EQ(twheel_get_backend(queue), TWHEEL_BACKEND_PROCESS);
	twheel_close(queue);

	unsetenv("TWHEEL_BACKEND");
	queue = open_queue();
	CHECK_EQ(twheel_get_backend(queue),
		 kernel_error ? TWHEEL_BACKEND_PROCESS : TWHEEL_BACKEND_KERNEL);
	CHECK_EQ(twheel_fallback_error(queue), kernel_error);
	twheel_close(queue);
}

TEST(open_adopt_refuses_other_descriptors_and_leaves_them_open)
{
	struct twheel *inner = open_in_process(), *queue;
	int other = eventfd(0, 0);

	CHECK_EQ(twheel_adopt(&queue, -1), -EBADF);
	CHECK_EQ(twheel_adopt(&queue, other), -ENOTTY);
	CHECK_EQ(close(other), 0);
	CHECK_EQ(twheel_adopt(&queue, twheel_fd(inner)), -ENOTTY);
	twheel_close(inner);
}

TEST(open_in_process_refuses_an_eventfd)
{
	struct twheel *queue = open_in_process();

	CHECK_EQ(twheel_set_eventfd(queue, eventfd(0, 0)), -EOPNOTSUPP);
	twheel_close(queue);
}

static void use_after_fork(void *queue)
{
	struct twheel_event event;

	CHECK_EQ(twheel_cancel(queue, 1), -ECHILD);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), -ECHILD);
	twheel_close(queue);
	queue = open_in_process();
	CHECK_EQ(twheel_arm(queue, 2, 0, MS), TWHEEL_ABSENT);
	CHECK_EQ(next_event(queue).key, 2);
}

TEST(open_in_process_refuses_a_forked_child)
{
	struct twheel *queue = open_in_process();

	CHECK_EQ(twheel_arm(queue, 1, 0, 50 * MS), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_after_fork, queue));
	CHECK(readable(twheel_fd(queue), PATIENCE));
	CHECK_EQ(next_event(queue).key, 1);
	twheel_close(queue);
}
