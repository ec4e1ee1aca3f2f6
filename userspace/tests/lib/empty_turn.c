// SPDX-License-Identifier: MIT
/* In the process, a turn of a loop that finds nothing due makes no system call. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

#define TURNS 10000

static volatile sig_atomic_t calls;

static void count_call(int signal)
{
	calls++;
}

/* From now on, timerfd_settime() is counted and does nothing. */
static void trap_timerfd_settime(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timerfd_settime, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	CHECK(signal(SIGSYS, count_call) != SIG_ERR);
	CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		test_skip("this kernel has no seccomp filters");
}

TEST(empty_turn_does_not_set_the_timerfd)
{
	struct twheel_event event;
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_PROCESS, 0), 0);
	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	trap_timerfd_settime();
	for (int i = 0; i < TURNS; i++)
		CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
	/* A kernel tick between two readings of the clocks looks like a step. */
	CHECK_LE(calls, TURNS / 100);
	calls = 0;
	CHECK_EQ(twheel_arm(queue, 2, 0, HOUR / 2), TWHEEL_ABSENT);
	CHECK_GE(calls, 1);
	twheel_close(queue);
}

/* The first burst has the timerfd set to free its memory, and the second takes that memory back. */
TEST(empty_turn_clears_a_wake_up_that_is_no_longer_needed)
{
	const uint64_t burst = 5000;
	struct twheel_event event;
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_PROCESS, 0), 0);
	for (uint64_t key = 0; key < burst; key++)
		CHECK_EQ(twheel_arm(queue, key, 0, HOUR), TWHEEL_ABSENT);
	for (uint64_t key = 0; key < burst; key++)
		CHECK_EQ(twheel_cancel(queue, key), TWHEEL_PENDING);
	for (uint64_t key = 0; key < burst; key++)
		CHECK_EQ(twheel_arm(queue, key, 0, HOUR), TWHEEL_ABSENT);
	readable(twheel_fd(queue), 2 * TWHEEL_SEC);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
	CHECK(!readable(twheel_fd(queue), 0));
	twheel_close(queue);
}
