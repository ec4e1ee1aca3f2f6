// SPDX-License-Identifier: MIT
/* Schedulers with more tasks than one chunk holds. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support.h"

#define MANY 200000

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

static uint64_t handles[MANY];

static void fill(struct twheel_sched *sched, twheel_callback *callback, void *arg)
{
	for (int i = 0; i < MANY; i++)
		CHECK_EQ(twheel_sched_after(sched, HOUR, callback, arg, &handles[i]), 0);
}

/* Field 0 is the address space, and 1 what is resident. */
static long statm_bytes(int field)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128];

	CHECK(file && fgets(line, sizeof(line), file));
	fclose(file);
	return atol(field ? strchr(line, ' ') : line) * getpagesize();
}

static long resident_bytes(void)
{
	return statm_bytes(1);
}

static int serve(struct twheel_sched *sched, bool takes, int64_t timeout_ns)
{
	struct twheel_task task;

	return takes ? twheel_sched_take(sched, &task, 1, timeout_ns) :
		       twheel_sched_dispatch(sched, timeout_ns);
}

static void check_memory_returns(bool takes)
{
	struct twheel_sched *sched = new_sched(takes ? TWHEEL_SCHED_DELAY_QUEUE :
						       TWHEEL_SCHED_LOOP);
	const int survivors[] = { 0, MANY / 2, MANY - 1 };
	int64_t limit_ns = monotonic_now() + PATIENCE;
	long before, peak;
	int ran = 0;

	memset(handles, 1, sizeof(handles));
	before = resident_bytes();
	fill(sched, takes ? NULL : count_run, &ran);
	peak = resident_bytes() - before;
	for (int i = 1; i < MANY - 1; i++)
		if (i != MANY / 2)
			CHECK_EQ(twheel_sched_cancel(sched, handles[i]), TWHEEL_PENDING);
	/* The descriptor asks for the call. A sanitizer keeps memory of its own. */
	do {
		CHECK(readable(twheel_sched_fd(sched), limit_ns - monotonic_now()));
		CHECK_EQ(serve(sched, takes, 0), 0);
	} while (!SANITIZED && resident_bytes() - before > peak / 3);
	printf("# %ld KiB of %ld are left\n", (resident_bytes() - before) >> 10, peak >> 10);

	CHECK_EQ(twheel_sched_get(sched, handles[MANY / 3], NULL), TWHEEL_CANCELLED);
	CHECK_EQ(twheel_sched_count(sched), ARRAY_SIZE(survivors));
	for (size_t i = 0; i < ARRAY_SIZE(survivors); i++) {
		CHECK_EQ(twheel_sched_reset(sched, handles[survivors[i]], MS), TWHEEL_PENDING);
		CHECK_EQ(serve(sched, takes, PATIENCE), 1);
	}
	/* Later tasks must not wander through the pages of the peak. */
	for (int i = 0; i < MANY; i++) {
		CHECK_EQ(twheel_sched_after(sched, HOUR, takes ? NULL : must_not_run, NULL,
					    handles),
			 0);
		CHECK_EQ(twheel_sched_cancel(sched, *handles), TWHEEL_PENDING);
	}
	CHECK(SANITIZED || resident_bytes() - before <= peak / 3);
	fill(sched, takes ? NULL : must_not_run, NULL);
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), MANY);
	twheel_sched_free(sched);
}

TEST(sched_scale_memory_comes_back_after_a_peak)
{
	check_memory_returns(false);
}

TEST(sched_scale_memory_of_a_delay_queue_comes_back_too)
{
	check_memory_returns(true);
}

TEST(sched_scale_memory_that_survivors_held_comes_back_after_them)
{
	struct twheel_manual *manual = new_manual(0);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
	long held = 0;

	fill(sched, must_not_run, NULL);
	for (int survivors = 0; survivors < 2; survivors++) {
		held = resident_bytes();
		for (int i = 0; i < MANY; i++)
			if ((i % 64 == 0) == survivors)
				CHECK_EQ(twheel_sched_cancel(sched, handles[i]), TWHEEL_PENDING);
		CHECK_EQ(twheel_manual_advance(manual, SEC), 0);
		CHECK_EQ(twheel_sched_dispatch(sched, 0), 0);
	}
	CHECK(SANITIZED || held - resident_bytes() >= MANY * 48);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

TEST(sched_scale_locks_little_memory)
{
	struct twheel_sched *sched;
	long before;

	if (SANITIZED || mlockall(MCL_FUTURE))
		test_skip("memory cannot be locked here");
	before = resident_bytes();
	sched = new_sched(TWHEEL_SCHED_LOOP);
	CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, NULL), 0);
	CHECK_LE(resident_bytes() - before, 1 << 20);
	twheel_sched_free(sched);
}

TEST(sched_scale_survivors_of_a_peak_run_on_time)
{
	struct twheel_manual *manual = new_manual(0);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
	int ran = 0;

	fill(sched, count_up_task, &ran);
	for (int i = 0; i < MANY; i++)
		if (i % 1000)
			CHECK_EQ(twheel_sched_cancel(sched, handles[i]), TWHEEL_PENDING);
	CHECK_EQ(twheel_manual_advance(manual, HOUR - 1), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 0);
	CHECK_EQ(twheel_manual_advance(manual, 1), 0);
	CHECK(readable(twheel_sched_fd(sched), 0));
	CHECK_EQ(twheel_sched_dispatch(sched, 0), MANY / 1000);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

TEST(sched_scale_budget_holds_through_a_burst)
{
	struct twheel_manual *manual = new_manual(0);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
	int ran = 0, sorting_calls = 0;

	fill(sched, count_up_task, &ran);
	CHECK_EQ(twheel_manual_advance(manual, HOUR), 0);
	while (ran < MANY) {
		int before = ran, result;

		CHECK(readable(twheel_sched_fd(sched), 0));
		result = twheel_sched_dispatch_some(sched, 1000, 0);
		CHECK_EQ(result, ran - before);
		CHECK_EQ(result, ran ? 1000 : 0);
		sorting_calls += !ran;
	}
	/* Until it has seen them all it cannot know the first, and a call sorts only so many. */
	CHECK_EQ(sorting_calls, MANY / 16384);
	CHECK_EQ(twheel_sched_count(sched), 0);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

static void check_not_overtaken(struct twheel_sched *sched, const struct twheel_task *task)
{
	int64_t *last_ns = task->arg;

	CHECK_GE(task->deadline_ns, *last_ns);
	*last_ns = task->deadline_ns;
}

TEST(sched_scale_budget_lets_neither_clock_overtake_a_burst)
{
	for (int boottime_burst = 0; boottime_burst < 2; boottime_burst++) {
		struct twheel_manual *manual = new_manual(0);
		struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
		int64_t start_ns = twheel_manual_now(manual, CLOCK_MONOTONIC), last_ns = 0;

		for (int i = 1; i <= 40000; i++) {
			int clock = (i % 10000 != 0) == boottime_burst ? CLOCK_BOOTTIME :
									 CLOCK_MONOTONIC;

			CHECK_EQ(twheel_sched_at(sched, clock, start_ns + i * MS,
						 check_not_overtaken, &last_ns, NULL),
				 0);
		}
		CHECK_EQ(twheel_manual_advance(manual, HOUR), 0);
		while (twheel_sched_count(sched)) {
			CHECK(readable(twheel_sched_fd(sched), 0));
			CHECK_GE(twheel_sched_dispatch_some(sched, 100, 0), 1);
		}
		twheel_sched_free(sched);
		twheel_manual_free(manual);
	}
}

TEST(sched_scale_budget_keeps_the_order_across_clocks)
{
	struct twheel_manual *manual = new_manual(0);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
	int64_t start_ns = twheel_manual_now(manual, CLOCK_MONOTONIC), last_ns = 0;

	CHECK_EQ(twheel_manual_step(manual, start_ns), 0);
	for (int i = 1; i <= 60000; i++)
		CHECK_EQ(twheel_sched_at(sched, i <= 50000 ? CLOCK_BOOTTIME : CLOCK_REALTIME,
					 start_ns + i * MS, check_not_overtaken, &last_ns, NULL),
			 0);
	CHECK_EQ(twheel_manual_advance(manual, HOUR), 0);
	while (twheel_sched_count(sched))
		CHECK_GE(twheel_sched_dispatch_some(sched, 100, 0), 0);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

TEST(sched_scale_leaves_a_limited_address_space_to_the_program)
{
	const rlim_t limit = 512 << 20;
	struct twheel_sched *scheds[20];

	if (SANITIZED)
		test_skip("a sanitizer needs more address space");
	CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }), 0);
	for (size_t i = 0; i < ARRAY_SIZE(scheds); i++) {
		scheds[i] = new_sched(TWHEEL_SCHED_LOOP);
		CHECK_EQ(twheel_sched_after(scheds[i], HOUR, must_not_run, NULL, NULL), 0);
	}
	CHECK(mmap(NULL, limit / 2, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	fill(scheds[0], must_not_run, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(scheds); i++)
		twheel_sched_free(scheds[i]);
}

TEST(sched_scale_scheduler_with_one_task_is_small)
{
	struct twheel_sched *scheds[200];
	const int count = ARRAY_SIZE(scheds), descriptors = entries_in("/proc/self/fd");
	long mapped = statm_bytes(0), resident = resident_bytes();

	for (int i = 0; i < count; i++) {
		scheds[i] = new_sched(i % 2 ? TWHEEL_SCHED_LOOP : TWHEEL_SCHED_DELAY_QUEUE);
		CHECK_EQ(twheel_sched_after(scheds[i], HOUR, i % 2 ? must_not_run : NULL, NULL,
					    NULL),
			 0);
	}
	mapped = (statm_bytes(0) - mapped) / count;
	resident = (resident_bytes() - resident) / count;
	printf("# each maps %ld KiB, of which %ld are resident\n", mapped >> 10, resident >> 10);
	CHECK_EQ(entries_in("/proc/self/fd") - descriptors, 2 * count);
	CHECK(SANITIZED || (mapped <= 512 << 10 && resident <= 80 << 10));
	for (int i = 0; i < count; i++)
		twheel_sched_free(scheds[i]);
}

/* Tasks that have been postponed are sorted again at their old deadline, a part in each call. */
TEST(sched_budget_holds_through_a_postponed_mass)
{
	struct twheel_manual *manual = new_manual(0);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
	int ran = 0, calls = 0;

	fill(sched, must_not_run, NULL);
	CHECK_EQ(twheel_sched_after(sched, HOUR + 2 * MS, count_up_task, &ran, NULL), 0);
	for (int i = 0; i < MANY; i++)
		CHECK_EQ(twheel_sched_reset(sched, handles[i], 2 * HOUR), TWHEEL_PENDING);
	CHECK_EQ(twheel_manual_advance(manual, HOUR + 4 * MS), 0);
	CHECK_EQ(twheel_sched_after(sched, 0, must_not_run, NULL, NULL), 0);
	CHECK_EQ(twheel_due_in(twheel_sched_queue(sched)), 0);
	for (; !ran; calls++) {
		CHECK(readable(twheel_sched_fd(sched), 0));
		CHECK_GE(twheel_sched_dispatch_some(sched, 1, 0), 0);
	}
	CHECK_EQ(calls, MANY / 16384 + 1);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

TEST(sched_scale_listing_and_info_cover_every_chunk)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_task tasks[999];
	struct twheel_info info;
	uint64_t cursor = 0;
	int listed, seen = 0;

	fill(sched, must_not_run, NULL);
	CHECK_EQ(twheel_sched_reset(sched, handles[7], 0), TWHEEL_PENDING);
	while ((listed = twheel_sched_list(sched, &cursor, tasks, ARRAY_SIZE(tasks))) > 0)
		for (int i = 0; i < listed; i++)
			CHECK_EQ(tasks[i].handle, handles[seen++]);
	CHECK_EQ(seen, MANY);
	CHECK_EQ(twheel_get_info(twheel_sched_queue(sched), &info), 0);
	CHECK_EQ(info.pending, MANY - 1);
	CHECK_EQ(info.expired, 1);
	twheel_sched_free(sched);
}

static void churn(void)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);

	CHECK_EQ(ptrace(PTRACE_TRACEME, 0, NULL, NULL), 0);
	raise(SIGSTOP);
	for (int i = 0; i < MANY; i++) {
		CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, &handles[i]), 0);
		CHECK_EQ(twheel_sched_reset(sched, handles[i], 2 * HOUR), TWHEEL_PENDING);
		CHECK(i < 1000 || twheel_prevent(sched, handles[i - 1000]));
	}
	_exit(0);
}

/* Where the clock has no vDSO, each reading is a system call. */
static bool reads_the_clock(pid_t child)
{
	char path[32], line[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/syscall", child);
	file = fopen(path, "r");
	CHECK(file && fgets(line, sizeof(line), file));
	fclose(file);
	return atoi(line) == SYS_clock_gettime;
}

TEST(sched_scale_calls_seldom_enter_the_kernel)
{
	int status, stops = 0;
	pid_t child = fork();

	if (!child)
		churn();
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		if (++stops == 2000 && reads_the_clock(child))
			test_skip("reading the clock is a system call here");
		CHECK_EQ(ptrace(PTRACE_SYSCALL, child, NULL, NULL), 0);
	}
	CHECK_EQ(status, 0);
	printf("# %d system calls in %d calls\n", stops / 2, 3 * MANY);
	CHECK_LE(stops / 2, MANY / 100);
}

static void *stop_all(void *sched)
{
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), MANY);
	return NULL;
}

/* A count between all and none shows that the lock was let go. A busy machine may need retries. */
TEST(sched_scale_stop_lets_other_threads_in)
{
	for (int mode = TWHEEL_SCHED_LOOP; mode <= TWHEEL_SCHED_DELAY_QUEUE; mode += 2) {
		bool got_in = false;

		for (int tries = 0; !got_in; tries++) {
			struct twheel_sched *sched = new_sched(mode);
			pthread_t stopper;
			size_t count;

			CHECK_LE(tries, 50);
			fill(sched, mode == TWHEEL_SCHED_LOOP ? must_not_run : NULL, NULL);
			stopper = start_thread(stop_all, sched);
			while ((count = twheel_sched_count(sched)) == MANY)
				sleep_for(100 * USEC);
			got_in = count;
			join_thread(stopper);
			twheel_sched_free(sched);
		}
	}
}
