// SPDX-License-Identifier: MIT
/* Runs each job in fresh processes, and prints the median of each figure as a line of TSV. */
#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MAX_RUNS 99
#define MAX_FIGURES 16
#define MAX_PATIENCE 16
#define EXIT_RETRY 3

/* Shared with the job's processes. Its strings are literals, so they are valid in all of them. */
struct figure {
	const char *metric, *unit;
	double values[MAX_RUNS];
	size_t count;
};

/* What is known so far of one job. */
struct outcome {
	struct figure figures[MAX_FIGURES];
	int patience;
	bool failed;
};

static struct figure *figures;

static const char *const mode_names[] = { "icount", "wall", "native" };
static const struct job *current;
enum mode mode;
enum twheel_backend backend = TWHEEL_BACKEND_KERNEL;
int patience;

static void complain(const char *format, va_list arguments)
{
	fputs("twheel-bench: ", stderr);
	if (current)
		fprintf(stderr, "%s, %s, %zu: ", current->workload->name, current->peer->name,
			current->size);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
}

void warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	_exit(1);
}

void bad_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	exit(2);
}

void report(const char *metric, double value, const char *unit)
{
	struct figure *figure = figures;

	while (figure->metric && strcmp(figure->metric, metric) != 0)
		if (++figure == figures + MAX_FIGURES)
			fail("too many figures");
	figure->metric = metric;
	figure->unit = unit ?: mode == MODE_ICOUNT ? "instructions" : "ns";
	figure->values[figure->count++] = value;
}

void retry(void)
{
	if (patience == MAX_PATIENCE)
		fail("the timers keep coming due too soon; is the machine busy?");
	_exit(EXIT_RETRY);
}

void retry_if_past(int64_t deadline)
{
	if (now_ns() > deadline)
		retry();
}

static void measure(const struct job *job)
{
	bool watch_callbacks = job->peer->wheel && mode != MODE_NATIVE &&
			       wheel_counter("longest_ns") >= 0;

	/* The last job's leftovers are freed after a grace period, and its output is on its way. */
	if (mode != MODE_NATIVE)
		sleep_until(now_ns() + (mode == MODE_ICOUNT ? 3000 : 50) * TWHEEL_MSEC);
	mlockall(MCL_CURRENT);
	if (watch_callbacks)
		wheel_reset_longest();
	if (mode == MODE_NATIVE)
		avoid_huge_pages();
	if (mode == MODE_NATIVE && job->workload->run_native)
		job->workload->run_native(job);
	else
		job->workload->run(job);
	if (watch_callbacks)
		report("callback", wheel_counter("longest_ns") / 1e3, "us");
}

/* Returns the status that waitpid() gave. */
static int run_process(const struct job *job)
{
	pid_t child = SYSTEM(fork());
	int status;

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pin_to_cpu(0);
		measure(job);
		_exit(0);
	}
	SYSTEM(waitpid(child, &status, 0));
	if (WIFSIGNALED(status))
		warning("%s", strsignal(WTERMSIG(status)));
	return status;
}

/* Forgets the figures of an attempt that has to be repeated. */
static bool run_once(const struct job *job, size_t earlier_runs)
{
	int status;

	while ((status = run_process(job)) == W_EXITCODE(EXIT_RETRY, 0)) {
		for (size_t i = 0; i < MAX_FIGURES; i++)
			figures[i].count = smaller(figures[i].count, earlier_runs);
		patience *= 2;
	}
	return !status;
}

static int compare_values(const void *a, const void *b)
{
	return isgreater(*(const double *)a, *(const double *)b) -
	       isless(*(const double *)a, *(const double *)b);
}

static void print_job(const struct job *job)
{
	printf("%s\t%s\t%s\t%zu\t%zu", mode_names[mode], job->workload->name, job->peer->name,
	       job->size, job->batch);
}

static void print_outcome(const struct job *job, struct outcome *outcome)
{
	if (outcome->failed) {
		print_job(job);
		puts("\tfailed\t1\tcount\t1\t1\t1");
		return;
	}
	figures = outcome->figures;
	for (struct figure *each = figures; each < figures + MAX_FIGURES && each->metric; each++) {
		const double *values = each->values;
		size_t count = each->count;

		qsort(each->values, count, sizeof(*values), compare_values);
		print_job(job);
		printf("\t%s\t%.1f\t%s\t%.1f\t%.1f\t%zu\n", each->metric,
		       (values[(count - 1) / 2] + values[count / 2]) / 2, each->unit, values[0],
		       values[count - 1], count);
	}
}

/* How many jobs, from the first on, differ only in their peer or batch. */
static size_t count_rivals(const struct job *jobs, size_t count)
{
	size_t rivals = 1;

	while (rivals < count && jobs[rivals].workload == jobs->workload &&
	       jobs[rivals].size == jobs->size)
		rivals++;
	return rivals;
}

/* The jobs alternate, run by run, so that a busy spell of the machine falls on all of them. */
static bool run_interleaved(const struct job *jobs, size_t count, size_t runs)
{
	struct outcome *outcomes = allocate_shared(count, sizeof(*outcomes));
	bool passed = true;

	for (size_t run = 0; run < runs; run++) {
		for (size_t i = 0; i < count; i++) {
			struct outcome *outcome = &outcomes[i];

			current = &jobs[i];
			figures = outcome->figures;
			patience = outcome->patience ?: 1;
			outcome->failed = outcome->failed || !run_once(current, run);
			outcome->patience = patience;
			passed &= !outcome->failed;
			if (run == runs - 1)
				print_outcome(current, outcome);
		}
	}
	return passed;
}

static size_t default_runs(const struct job *job, bool full)
{
	if (mode == MODE_ICOUNT || (job->size > 1000000 && !full))
		return 1;
	return mode == MODE_WALL || job->size >= 1000000 ? 3 : 7;
}

static void print_help(void)
{
	puts("usage: twheel-bench [OPTION...]\n"
	     "Measures twheel beside its peers, and prints one line of TSV for each figure.\n"
	     "  --workload A,B  only these workloads\n"
	     "  --peer A,B      only these peers\n"
	     "  --size N,M      these numbers of timers (100000 or 1e5), not the plan's\n"
	     "  --batch N,M     these batch sizes, not the plan's\n"
	     "  --runs N        take the median of N runs (default: 1 to 7, by mode and size)\n"
	     "  --native        twheel on its in-process back end; needs no module\n"
	     "  --full          the long plan\n"
	     "  --list          show the jobs, and run none");
	plan_describe();
}

/* Keeps the wheel's figures from ever being those of a missing module's stand-in. */
static void insist_on_module(const struct job *jobs, size_t count)
{
	struct twheel *queue;
	int error;

	while (count && !jobs[count - 1].peer->wheel)
		count--;
	if (!count || mode == MODE_NATIVE)
		return;
	error = twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0);
	if (error)
		fail("%s (--native needs no module)", twheel_strerror(error));
	twheel_close(queue);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "workload", required_argument, NULL, 'w' },
		{ "peer", required_argument, NULL, 'p' },
		{ "size", required_argument, NULL, 's' },
		{ "batch", required_argument, NULL, 'b' },
		{ "runs", required_argument, NULL, 'r' },
		{ "native", no_argument, NULL, 'n' },
		{ "full", no_argument, NULL, 'f' },
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool list = false, passed = true;
	struct selection selection = { 0 };
	size_t runs = 0, count;
	const struct job *jobs;
	int option;

	mode = getenv("TWHEEL_ICOUNT") ? MODE_ICOUNT : MODE_WALL;
	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'w':
			selection.workloads = optarg;
			break;
		case 'p':
			selection.peers = optarg;
			break;
		case 's':
			selection.sizes = optarg;
			break;
		case 'b':
			selection.batches = optarg;
			break;
		case 'r':
			runs = parse_count(optarg, MAX_RUNS);
			break;
		case 'n':
			mode = MODE_NATIVE;
			backend = TWHEEL_BACKEND_PROCESS;
			break;
		case 'f':
			selection.full = true;
			break;
		case 'l':
			list = true;
			break;
		case 'h':
			print_help();
			return 0;
		default:
			bad_usage("see --help");
		}
	}
	if (optind < argc)
		bad_usage("unexpected argument '%s'; see --help", argv[optind]);
	count = plan_jobs(&selection, &jobs);
	if (list) {
		for (size_t i = 0; i < count; i++) {
			print_job(&jobs[i]);
			putchar('\n');
		}
		return 0;
	}

	insist_on_module(jobs, count);
	raise_limits();
	/* If allowed. Under --icount, the clock leaps while a page comes from the host. */
	mlockall(MCL_CURRENT);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("# twheel-bench results, format 1");
	describe_machine(mode_names[mode]);
	puts("mode\tworkload\tpeer\tsize\tbatch\tmetric\tvalue\tunit\tleast\tmost\truns");
	for (size_t i = 0, rivals; i < count; i += rivals) {
		rivals = count_rivals(&jobs[i], count - i);
		passed &= run_interleaved(&jobs[i], rivals,
					  runs ?: default_runs(&jobs[i], selection.full));
	}
	return !passed;
}
