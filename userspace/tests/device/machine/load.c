// SPDX-License-Identifier: MIT
/* Callers that hog, stall or die. The kernel's lockup detectors watch as well. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../support/abuse.h"
#include "../support/guest.h"
#include "../support/ledger.h"

GUEST_TEST(load_of_every_kind_at_once_leaves_other_timers_running)
{
	struct ledger *ledger = new_ledger(open_queue(), 100);
	pid_t pids[ABUSE_COUNT];

	for (int i = 0; i < ABUSE_COUNT; i++) {
		int timers = abuses[i].timers < 5000 ? abuses[i].timers / 2 : 5000;

		pids[i] = start_abuse(&abuses[i], timers);
		CHECK(!kill(pids[i], SIGSTOP));
	}
	for (int i = 0; i < ABUSE_COUNT; i++)
		CHECK(!kill(pids[i], SIGCONT));
	for (int i = 0; i < 100; i++)
		ledger_add(ledger, all_clocks[i % 3], now_on(all_clocks[i % 3]) + i * 20 * MSEC);
	ledger_settle(ledger);
	for (int i = 0; i < ABUSE_COUNT; i++)
		kill_child(pids[i]);
}

#define STALL_BATCH 300

struct stall {
	int handler;
	char *page; /* missing until release(); the pages before it are ordinary */
};

static struct stall make_stall(void)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	size_t page = getpagesize();
	char *memory = mmap(NULL, 5 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);
	struct stall stall = { syscall(SYS_userfaultfd, 0), memory + 4 * page };

	CHECK(memory != MAP_FAILED && stall.handler >= 0);
	range.range = (struct uffdio_range){ (uintptr_t)stall.page, page };
	CHECK_EQ(call(stall.handler, UFFDIO_API, &api), 0);
	CHECK_EQ(call(stall.handler, UFFDIO_REGISTER, &range), 0);
	return stall;
}

static void await_fault(const struct stall *stall)
{
	struct uffd_msg message;

	CHECK_EQ(read(stall->handler, &message, sizeof(message)), sizeof(message));
}

/* The page becomes an ordinary one, of zeros. */
static void release(const struct stall *stall)
{
	close(stall->handler);
}

static long stall_in_read(struct task *task)
{
	return read(task->fd, task->context, 64) < 0 ? -errno : 0;
}

static long stall_in_ops(struct task *task)
{
	return submit(task->fd, task->context, 1, NULL) == -EINVAL ? 0 : -1;
}

static long stall_in_results(struct task *task)
{
	return submit(task->fd, &CANCEL(99), 1, task->context) - 1;
}

static long stall_in_list(struct task *task)
{
	return list(task->fd, NULL, task->context, 1, 0) - 1;
}

static long stall_in_take(struct task *task)
{
	return list(task->fd, NULL, task->context, 1, TWHEEL_LIST_TAKE) - 1;
}

static long stall_in_info(struct task *task)
{
	return call(task->fd, TWHEEL_IOC_INFO, task->context);
}

GUEST_TEST(stalled_page_of_one_caller_holds_up_no_other)
{
	task_body_t *const calls[] = {
		stall_in_read, stall_in_ops,  stall_in_results,
		stall_in_list, stall_in_take, stall_in_info,
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct stall stall = make_stall();
		struct twheel_op listed;
		struct task *stalled;
		int fd = open_queue();

		CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
		stalled = start_task(calls[i], fd, stall.page);
		await_fault(&stall);
		CHECK_EQ(next_event(fd).key, 1);
		/* The same key, for a listing may pass over one that is new. */
		CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
		CHECK_EQ(list(fd, NULL, &listed, 1, 0), 1);
		CHECK_EQ(configure(fd, CONFIG(.max_timers = 5)), 0);
		await_expired(fd, 1);
		CHECK(!stalled->done);
		release(&stall);
		CHECK_EQ(finish_task(stalled), 0);
	}
}

static int32_t *doomed_results;

static long submit_up_to_the_stall(struct task *task)
{
	return submit(task->fd, task->context, STALL_BATCH + 1, doomed_results);
}

GUEST_TEST(stalled_submit_counts_what_it_applied_when_its_results_vanish)
{
	struct stall stall = make_stall();
	struct twheel_op *ops = (struct twheel_op *)stall.page - STALL_BATCH;
	int fd = open_queue(), applied;
	struct task *submitter;

	doomed_results = map_before_hole(getpagesize());
	for (int i = 0; i < STALL_BATCH; i++)
		ops[i] = ARM(i, .time_ns = HOUR);
	submitter = start_task(submit_up_to_the_stall, fd, ops);
	await_fault(&stall);
	CHECK(!mprotect(doomed_results, getpagesize(), PROT_NONE));
	release(&stall);
	applied = finish_task(submitter);
	CHECK(applied > 0 || applied == -EFAULT);
	CHECK_COUNTS(fd, applied < 0 ? 0 : applied, 0);
}

#define LASTING 200
#define CHURN 3000

static void churn_until_killed(int fd)
{
	static struct twheel_op ops[CHURN];
	static int32_t results[CHURN];

	for (int round = 0;; round++) {
		for (int i = 0; i < CHURN; i++)
			ops[i] = round % 2 ? CANCEL(LASTING + i) :
					     ARM(LASTING + i, .time_ns = i % 3 * MSEC);
		CHECK_EQ(submit(fd, ops, CHURN, results), CHURN);
		CHECK_GE(list(fd, NULL, ops, CHURN, 0), LASTING);
		CHECK(read(fd, ops, sizeof(ops)) > 0 || errno == EAGAIN);
	}
}

GUEST_TEST(killed_in_mid_call_a_process_leaves_its_queue_sound)
{
	static struct twheel_op ops[LASTING + CHURN];
	int fd = open_queue();

	apply_range(fd, ARM(0, .time_ns = HOUR), LASTING);
	for (int round = 0; round < 15; round++) {
		pid_t pid = start_child(churn_until_killed, fd);
		struct twheel_info info;

		while (info_of(fd).pending == LASTING)
			sleep_for(MSEC);
		sleep_for(random_below(20 * MSEC));
		kill_child(pid);
		info = info_of(fd);
		CHECK_EQ(list(fd, NULL, ops, ARRAY_SIZE(ops), 0), info.pending + info.expired);
		await_expired(fd, info.pending + info.expired - LASTING);
		CHECK_EQ(drain(fd), info.pending + info.expired - LASTING);
		CHECK_COUNTS(fd, LASTING, 0);
	}
}

static void read_blocking(int fd)
{
	struct twheel_event event;

	read_events(fd, &event, 1);
	pause();
}

GUEST_TEST(killed_reader_does_not_swallow_a_wake_up)
{
	int fd = open_blocking_queue();

	for (int round = 0; round < 10; round++) {
		pid_t victim = start_child(read_blocking, fd);
		struct task *survivor;

		sleep_for(20 * MSEC);
		survivor = start_task(read_one_key, fd, NULL);
		await_sleep(survivor);
		CHECK(!kill(victim, SIGKILL));
		apply_range(fd, ARM(0, .time_ns = 0), 2);
		CHECK_GE(finish_task(survivor), 0);
		CHECK_EQ(wait_for_child(victim), SIGKILL);
		apply_range(fd, CANCEL(0), 2);
	}
}
