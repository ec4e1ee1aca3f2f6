// SPDX-License-Identifier: MIT
/*
 * Workloads that run in real time, as a server's would. Each counts all that the CPU does
 * meanwhile, so that work deferred to an interrupt or a later turn is paid for too.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define REFRESHES_PER_TIMEOUT 100
#define RPC_ROUNDS 20
#define RPC_TIMEOUT_ROUNDS 10
#define WORKERS 8
#define BEATS 100
#define BEATS_PER_LEASE 50

/* Long enough for the peer to make @count changes in each, and still be idle at times. */
static uint32_t choose_round_us(const struct job *job, size_t count)
{
	size_t sample = smaller(count, 1000);
	struct request *requests = make_requests(sample, MINUTE_US, 0);
	struct timers *timers = open_timers(job, sample, MINUTE_US);
	int64_t cost;

	job->peer->arm(timers, requests, sample);
	cost = timed(job->peer->rearm, timers, requests, sample) * count / sample;
	job->peer->cancel(timers, requests, sample);
	if (cost > 10 * TWHEEL_SEC)
		fail("a round of this size would take over 10 s");
	return (3 * cost / TWHEEL_MSEC + (mode == MODE_ICOUNT ? 5 : 10)) * USEC_PER_MSEC;
}

static void end_round(struct timers *timers, int64_t *round_end, uint32_t round_us)
{
	*round_end += round_us * TWHEEL_USEC;
	sleep_until(*round_end);
	timers->peer->turn(timers, false);
}

static void finish(struct timers *timers, size_t expiries)
{
	while (timers->expired < expiries)
		timers->peer->turn(timers, true);
	timers->peer->turn(timers, false);
	expect_expired(timers, expiries);
}

/* In each round every connection gets a packet, in random order. None may time out. */
void run_idle(const struct job *job)
{
	const struct peer *peer = job->peer;
	size_t rounds = peer->costly ? 5 : 2 * REFRESHES_PER_TIMEOUT + 1;
	size_t packets = peer->searches ? smaller(job->size, 100) : job->size;
	uint32_t round_us = choose_round_us(job, job->size);
	uint32_t timeout_us = REFRESHES_PER_TIMEOUT * round_us;
	struct request *connections = make_requests(job->size, timeout_us, 0);
	struct request *orders = allocate(rounds * packets, sizeof(*orders));
	struct timers *timers = open_timers(job, job->size, timeout_us);
	int64_t idle, start, round_end, elapsed;

	/* One order for all rounds would always refresh the timer that is due next. */
	for (size_t round = 0; round < rounds; round++) {
		shuffle(connections, job->size);
		for (size_t i = 0; i < packets; i++)
			orders[round * packets + i] = connections[i];
	}
	shuffle(connections, job->size);
	idle = idle_clock();
	peer->arm(timers, connections, job->size);
	start = work_clock();
	round_end = now_ns();
	for (size_t round = 0; round < rounds; round++) {
		peer->rearm(timers, orders + round * packets, packets);
		end_round(timers, &round_end, round_us);
	}
	elapsed = work_clock() - start;
	expect_expired(timers, 0);
	peer->cancel(timers, connections, job->size);
	report_busy("refresh", elapsed, idle, rounds * packets);
}

/* Each round sends its share of the requests, and 99% of the round before's are answered. */
void run_rpc(const struct job *job)
{
	size_t sent = job->size / RPC_ROUNDS, answered = sent * 99 / 100;
	uint32_t round_us = choose_round_us(job, sent * (job->peer->costly ? 8 : 2));
	uint32_t timeout_us = RPC_TIMEOUT_ROUNDS * round_us;
	struct request *requests = make_requests(job->size, timeout_us, 0);
	struct request *answers = make_requests(job->size, 0, 0);
	struct timers *timers = open_timers(job, job->size, timeout_us);
	int64_t idle, start, round_end, elapsed;

	for (size_t round = 0; round < RPC_ROUNDS; round++)
		shuffle(answers + round * sent, sent);
	idle = idle_clock();
	start = work_clock();
	round_end = now_ns();
	for (size_t round = 0; round < RPC_ROUNDS; round++) {
		job->peer->arm(timers, requests + round * sent, sent);
		end_round(timers, &round_end, round_us);
		job->peer->cancel(timers, answers + round * sent, answered);
	}
	finish(timers, RPC_ROUNDS * (sent - answered));
	elapsed = work_clock() - start;
	report_busy("request", elapsed, idle, RPC_ROUNDS * sent);
}

struct supervisor {
	struct timers *timers;
	struct request *leases;
	size_t per_worker;
	uint32_t round_us;
	int ready[2], beats[2]; /* pipes; the second is for peers that cannot be shared */
	long sleeps_at_first_expiry;
	int *finished; /* shared: how many workers have sent their last beat */
};

static _Noreturn void beat(const struct supervisor *supervisor, const struct request *leases)
{
	struct timers *timers = supervisor->timers;
	int64_t round_end = now_ns();

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	SYSTEM(write(supervisor->ready[1], "", 1));
	for (int round = 0; round < BEATS; round++) {
		round_end += supervisor->round_us * TWHEEL_USEC;
		sleep_until(round_end);
		for (size_t i = 0; i < supervisor->per_worker; i++) {
			if (timers->peer->shared)
				timers->peer->rearm(timers, &leases[i], 1);
			else
				SYSTEM(write(supervisor->beats[1], &leases[i], sizeof(*leases)));
		}
	}
	__atomic_add_fetch(supervisor->finished, 1, __ATOMIC_RELAXED);
	for (;;)
		pause();
}

static void on_lease_lost(struct timers *timers, uint32_t id)
{
	struct supervisor *supervisor = timers->context;

	if (timers->expired > 1)
		return;
	if (!__atomic_load_n(supervisor->finished, __ATOMIC_RELAXED))
		fail("the lease of a live worker expired");
	supervisor->sleeps_at_first_expiry = count_sleeps();
}

static void relay_beats(const struct supervisor *supervisor)
{
	struct request beats[512];
	ssize_t bytes = read(supervisor->beats[0], beats, sizeof(beats));

	if (bytes > 0)
		supervisor->timers->peer->rearm(supervisor->timers, beats, bytes / sizeof(*beats));
	else if (errno != EAGAIN)
		fail("cannot read the beats: %m");
}

/* Each beat is a call of its own. Then the workers hang, and every lease must expire. */
void run_heartbeats(const struct job *job)
{
	struct supervisor supervisor = { .per_worker = job->size / WORKERS };
	size_t leases = supervisor.per_worker * WORKERS;
	const struct peer *peer = job->peer;
	int64_t idle, start, elapsed;
	pid_t workers[WORKERS];
	struct timers *timers;
	uint32_t lease_us;
	long sleeps;
	char byte;

	/* Wide enough for a system call per beat, even in an emulator. */
	supervisor.round_us = 10 * USEC_PER_MSEC + leases * (mode == MODE_ICOUNT ? 0 : 10);
	lease_us = BEATS_PER_LEASE * supervisor.round_us;
	supervisor.leases = make_requests(leases, lease_us, 0);
	supervisor.finished = allocate_shared(1, sizeof(int));
	timers = open_timers(job, leases, lease_us);
	timers->on_expiry = on_lease_lost;
	timers->context = &supervisor;
	supervisor.timers = timers;
	SYSTEM(pipe(supervisor.ready));
	SYSTEM(pipe(supervisor.beats));
	SYSTEM(fcntl(supervisor.beats[0], F_SETFL, O_NONBLOCK));
	if (!peer->shared)
		peer->watch(timers, supervisor.beats[0]);

	idle = idle_clock();
	peer->arm(timers, supervisor.leases, leases);
	for (int i = 0; i < WORKERS; i++) {
		workers[i] = SYSTEM(fork());
		if (!workers[i])
			beat(&supervisor, supervisor.leases + i * supervisor.per_worker);
		SYSTEM(read(supervisor.ready[0], &byte, 1));
	}
	sleeps = count_sleeps();
	start = work_clock();
	while (timers->expired < leases) {
		peer->turn(timers, true);
		if (!peer->shared)
			relay_beats(&supervisor);
	}
	elapsed = work_clock() - start;
	report_busy("beat", elapsed, idle, BEATS * leases);
	for (int i = 0; i < WORKERS; i++) {
		kill(workers[i], SIGKILL);
		waitpid(workers[i], NULL, 0);
	}
	expect_expired(timers, leases);
	/* The last wake-up brought real news. */
	report("wakeups", supervisor.sleeps_at_first_expiry - sleeps - 1, "count");
}
