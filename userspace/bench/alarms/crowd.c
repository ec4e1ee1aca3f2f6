// SPDX-License-Identifier: MIT
/* Ten thousand alarms in a thousand processes, due over ten seconds: their memory and lateness. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alarms.h"

#define PROCESSES 1000
#define EACH 10
#define ALARMS (PROCESSES * EACH)

/* Shared with the processes, which take each step together with their parent. */
struct crowd {
	pthread_barrier_t step;
	int64_t start_ns;
	int64_t late_ns[ALARMS];
};

static struct crowd *crowd;

static void take_step(void)
{
	pthread_barrier_wait(&crowd->step);
}

/* The i-th alarm is due at a random time in the i-th second, so the signals come in order. */
static void wait_for_alarms(int process)
{
	struct twheel_alarm *alarms[EACH];
	int64_t deadlines[EACH];
	sigset_t wanted;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	srand48(process);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	/* The first one touches pages of the program and of the heap, which are not the alarms'. */
	check(twheel_alarm_open(alarms, TWHEEL_BACKEND_PROCESS, 0));
	take_step();
	take_step();
	for (int i = 0; i < EACH; i++) {
		deadlines[i] = crowd->start_ns + i * TWHEEL_SEC + lrand48() % TWHEEL_SEC;
		check(twheel_alarm_open(&alarms[i], TWHEEL_BACKEND_KERNEL, SIGRTMIN));
		check(twheel_alarm_set(alarms[i], deadlines[i]));
	}
	take_step();
	for (int i = 0; i < EACH; i++) {
		int64_t tick = (deadlines[i] + TWHEEL_MSEC - 1) / TWHEEL_MSEC * TWHEEL_MSEC;

		sigwaitinfo(&wanted, NULL);
		crowd->late_ns[process * EACH + i] = now() - tick;
	}
	take_step();
	_exit(0);
}

static long long free_kib(void)
{
	FILE *memory = fopen("/proc/meminfo", "re");
	long long kib;

	if (!memory || fscanf(memory, "MemTotal: %*d kB MemFree: %lld", &kib) != 1)
		errx(1, "cannot read /proc/meminfo");
	fclose(memory);
	return kib;
}

/* Otherwise all would wait for ever for one that has failed. */
static void on_child(int signal)
{
	int status;

	while (waitpid(-1, &status, WNOHANG) > 0)
		if (status)
			_exit(1);
}

void run_crowd(void)
{
	pthread_barrierattr_t shared;
	int64_t median;
	long long kib;

	crowd = mmap(NULL, sizeof(*crowd), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (crowd == MAP_FAILED)
		err(1, "mmap");
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&crowd->step, &shared, PROCESSES + 1);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child }, NULL);
	for (int i = 0; i < PROCESSES; i++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid)
			wait_for_alarms(i);
	}
	take_step();
	kib = free_kib();
	crowd->start_ns = now() + 5 * TWHEEL_SEC;
	take_step();
	take_step();
	kib -= free_kib();
	if (now() > crowd->start_ns)
		errx(1, "the alarms were not set in time");
	take_step();
	median = sort_for_median(crowd->late_ns, ALARMS);
	printf("%d alarms in %d processes: %.1f KiB each, and from %.0f to %.0f µs past the tick (median %.0f).\n",
	       ALARMS, PROCESSES, (double)kib / ALARMS, crowd->late_ns[0] / 1e3,
	       crowd->late_ns[ALARMS - 1] / 1e3, median / 1e3);
	signal(SIGCHLD, SIG_DFL);
	while (wait(NULL) > 0)
		;
}
