/* SPDX-License-Identifier: MIT */
#ifndef BENCH_H
#define BENCH_H

#include "peer.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define MINUTE_US (60 * USEC_PER_SEC)

enum mode {
	MODE_ICOUNT, /* a guest whose nanoseconds are instructions */
	MODE_WALL, /* any machine that has the module */
	MODE_NATIVE, /* in-process peers only, by the CPU time of the process */
};

extern enum mode mode;

struct job {
	const struct workload *workload;
	const struct peer *peer;
	size_t size, batch;
};

struct workload {
	const char *name;
	void (*run)(const struct job *job);
	void (*run_native)(const struct job *job); /* if a real CPU needs another method */
	const char *summary;
};

/* main.c: hands one figure to the parent. A unit of NULL is instructions or ns, by the mode. */
void report(const char *metric, double value, const char *unit);
void warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Multiplies the time allowed for set-up. Doubles when a run is repeated for lack of it. */
extern int patience;

/* Ends this run, to be repeated with more patience. */
_Noreturn void retry(void);
void retry_if_past(int64_t deadline);

/* plan.c */

struct selection {
	const char *workloads, *peers; /* comma-separated filters, or NULL */
	const char *sizes, *batches; /* comma-separated, in place of the plan's, or NULL */
	bool full;
};

/* Exits with status 2 if the selection is bad or empty. */
size_t plan_jobs(const struct selection *selection, const struct job **jobs);
void plan_describe(void);
_Noreturn void bad_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));
size_t parse_count(const char *text, size_t most);

/* machine.c */

void describe_machine(const char *mode_name);
void raise_limits(void);
void avoid_huge_pages(void);
int count_cpus(void);
void pin_to_cpu(int nth); /* of those that this program was started on */
long count_sleeps(void);
int64_t free_memory(void);
int64_t process_memory(void);

/* The module's counter for the calling CPU, or -1 without access to debugfs. */
int64_t wheel_counter(const char *name);
void wheel_reset_longest(void);

/* A clock for timing code that does not sleep. */
int64_t work_clock(void);

/* By that clock, without what it costs to read it: the CPU time takes a system call. */
int64_t time_since(int64_t start);

/*
 * For code that sleeps: the CPU's idle time, to take from a span of work_clock(). It costs a
 * walk over all hrtimers for each hrtimer, so call it while the peer has none.
 */
int64_t idle_clock(void);

/* Reports what is left of @elapsed without the idle time since @idle_before, over @count. */
void report_busy(const char *metric, int64_t elapsed, int64_t idle_before, size_t count);

/* clock.c: from then on, time moves only when it is advanced, and no turn may block. */

void simulate_clock(void);
int64_t advance_clock(int64_t by_ns); /* returns the new time */

/* requests.c */

enum {
	ARM,
	REARM,
	CANCEL,
	NR_STEPS
};

struct timers *open_timers(const struct job *job, size_t capacity, uint32_t common_us);

/* Ids 0 to @count - 1 in order, with delays of @least_us plus a random part of @spread_us. */
struct request *make_requests(size_t count, uint32_t least_us, uint32_t spread_us);
void shuffle(struct request *requests, size_t count);
uint32_t random_below(uint32_t bound);

/* Cancels each timer and arms it again. */
void replace_each(struct timers *timers, const struct request *requests, size_t count);

/* Has the peer make the changes, and returns the time that it took. */
int64_t timed(change_fn change, struct timers *timers, const struct request *requests,
	      size_t count);

/* A whole millisecond, far enough ahead for the peer to arm @count timers first. */
int64_t choose_origin(const struct job *job, size_t count);

/* Fails unless the peer has delivered @count timers. */
void expect_expired(const struct timers *timers, size_t count);

/* Workloads */

void run_random(const struct job *job);
void run_churn(const struct job *job);
void run_expire(const struct job *job);
void run_native_random(const struct job *job);
void run_native_churn(const struct job *job);
void run_native_expire(const struct job *job);
void run_native_burst(const struct job *job);
void run_threads(const struct job *job);
void run_due_in(const struct job *job);
void run_overdue(const struct job *job);
void run_empty(const struct job *job);
void run_wakeup(const struct job *job);
void run_memory(const struct job *job);
void run_peak(const struct job *job);
void run_idle(const struct job *job);
void run_rpc(const struct job *job);
void run_heartbeats(const struct job *job);
void run_lateness(const struct job *job);
void run_quiet(const struct job *job);
void run_pops(const struct job *job);
void run_growth(const struct job *job);
void run_neighbour(const struct job *job);
void run_burst(const struct job *job);

#endif
