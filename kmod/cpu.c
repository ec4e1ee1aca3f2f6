// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each clock has an alarm, on that clock, that sleeps until one of the CPU's lanes has work. Work is
 * done in slices with a rest after each. A backlog resumes from a fourth hrtimer, always monotonic:
 * on CLOCK_REALTIME, a step back would stretch the rest.
 *
 * The hrtimers never restart themselves, and are started on their own CPU, under the base's lock;
 * another CPU asks by IPI. No hotplug callback is needed: the hrtimer core migrates them, and they
 * work from any CPU.
 */
#include "cpu.h"

#include <linux/cpumask.h>
#include <linux/percpu.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "core/ticks.h"

/* A slice ends with the first turn that finds SLICE_NS spent. */
#define TURN_BUDGET 512
#define SHORT_TURN_BUDGET 16
#define SLICE_NS (100 * NSEC_PER_USEC)

/*
 * The rest is a quarter of the slice, which leaves tasks a share of even a slow CPU. It is capped
 * because a slice can also be long from being preempted, by a real-time task or a hypervisor.
 */
#define REST_SHIFT 2
#define MIN_REST_NS (20 * NSEC_PER_USEC)
#define MAX_REST_NS NSEC_PER_MSEC

#define MOST_FORGOTTEN 16

#define POSTPONEMENTS_PER_SECOND 500000
#define MAX_THROTTLE_NS (100 * NSEC_PER_MSEC)

/* Slots a level in a lane for few timers, which should not outweigh them. */
#define SMALL_WHEEL_SIZE 32U

#define MODE HRTIMER_MODE_ABS_PINNED_SOFT

struct twheel_alarm {
	struct hrtimer timer;
	struct twheel_cpu *cpu;
	s64 time; /* that it is set for, or TWHEEL_TURN_READY while its clock is awake */
};

struct twheel_cpu {
	struct twheel_base base;
	struct twheel_cpu_lane common;
	struct hrtimer resume;
	call_single_data_t kick;

	/* Under base.lock. */
	struct twheel_alarm alarms[TWHEEL_CLOCKS];
	struct twheel_turn roots[TWHEEL_CLOCKS];
	unsigned long awake; /* the clocks that wait for a slice, not for their alarm */
	unsigned int next_clock;
	s64 rest_until;
	s64 allowance_until;
	bool stopping;
};

static struct twheel_cpu __percpu *cpus;
static unsigned int full_wheel_size;

struct twheel_base *twheel_cpu_base(int cpu)
{
	return &per_cpu_ptr(cpus, cpu)->base;
}

struct twheel_cpu_lane *twheel_cpu_common_lane(int cpu)
{
	return &per_cpu_ptr(cpus, cpu)->common;
}

struct twheel_turn *twheel_cpu_roots(int cpu)
{
	return per_cpu_ptr(cpus, cpu)->roots;
}

/*
 * The caller's CPU, unless that is to be kept free of timers. Then it is @home, or if that is -1 or
 * unfit, a near one. Newer kernels name another of those each time, and a queue would never settle.
 */
int twheel_cpu_for_caller(int home)
{
	int cpu = raw_smp_processor_id();

	if (likely(housekeeping_cpu(cpu, HK_TYPE_TIMER)))
		return cpu;
	if (home >= 0 && cpu_active(home) && housekeeping_cpu(home, HK_TYPE_TIMER))
		return home;
	preempt_disable();
	cpu = housekeeping_any_cpu(HK_TYPE_TIMER);
	preempt_enable();
	return cpu;
}

static void on_kick(void *data)
{
	struct twheel_cpu *cpu = data;

	hrtimer_start(&cpu->resume, 0, MODE);
}

static void wake_clock(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	__set_bit(clock, &cpu->awake);
	cpu->alarms[clock].time = TWHEEL_TURN_READY;
}

/*
 * Starts @timer, or else has the base's own CPU run a slice and returns false: starting it here
 * would pin it to this CPU, which may be isolated. An active CPU stays online for a grace period.
 */
static bool start_timer(struct twheel_cpu *cpu, struct hrtimer *timer, s64 time)
{
	int home = cpu->base.cpu;

	lockdep_assert_held(&cpu->base.lock);
	if (cpu->stopping)
		return true;
	if (unlikely(home != smp_processor_id()) && cpu_active(home)) {
		/* It only fails while an earlier kick has yet to run, which will do as well. */
		smp_call_function_single_async(home, &cpu->kick);
		return false;
	}
	hrtimer_start(timer, time, MODE);
	return true;
}

/* Brings the alarm forward if need be. One that is too soon finds nothing to do. */
static void set_alarm(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	struct twheel_alarm *alarm = &cpu->alarms[clock];
	s64 time = twheel_turn_next(&cpu->roots[clock]);

	if (time >= alarm->time)
		return;
	alarm->time = time;
	if (!start_timer(cpu, &alarm->timer, max(time, 0LL)))
		wake_clock(cpu, clock);
}

/* Returns the time of the wheel's next work. */
static s64 book_next_tick(struct twheel_lane *lane, enum twheel_clock clock)
{
	lane->booked[clock] = twheel_lane_next(lane, clock);
	return twheel_tick_time(lane->booked[clock], lane->tick_ns);
}

void twheel_lane_book(struct twheel_lane *lane, enum twheel_clock clock)
{
	twheel_turn_set(&container_of(lane, struct twheel_cpu_lane, lane)->turns[clock],
			book_next_tick(lane, clock));
	set_alarm(container_of(lane->base, struct twheel_cpu, base), clock);
}

/*
 * Charges the process of the wheel that has just run for the postponements of its O_ASYNC queues.
 * Each process has a token bucket that holds a second's worth, so that no other can delay its
 * signals. Returns how long the wheel must wait. The CPU's common wheel has too few timers to count.
 */
static s64 throttle(struct twheel_cpu *cpu, struct twheel_turn *turn)
{
	s64 cost = cpu->base.async_postponements * (NSEC_PER_SEC / POSTPONEMENTS_PER_SECOND);
	s64 *until = &turn->parent->throttled_until, now;

	cpu->base.async_postponements = 0;
	if (likely(!cost) || turn->lane == &cpu->common.lane)
		return 0;
	now = ktime_get_ns();
	*until = clamp_t(s64, *until, now - NSEC_PER_SEC, now + MAX_THROTTLE_NS) + cost;
	return max(*until - now, 0LL);
}

/* Returns whether the clock has more work now. */
static bool give_turn(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	s64 now = twheel_clock_now(clock);
	bool jumped = false;
	struct twheel_turn *turn = twheel_turn_pick(&cpu->roots[clock], now, &jumped);
	int budget = jumped ? SHORT_TURN_BUDGET : TURN_BUDGET;

	if (turn) {
		bool more = twheel_lane_run(turn->lane, clock, now, budget);
		s64 resume = now + throttle(cpu, turn);

		if (more && resume == now)
			turn->lane->booked[clock] = 0; /* and it stays ready */
		else
			twheel_turn_end(turn, max(book_next_tick(turn->lane, clock), resume), now);
	}
	return twheel_turn_next(&cpu->roots[clock]) <= now;
}

/* Goes round the clocks that are awake. Returns the time at the end. */
static s64 give_turns(struct twheel_cpu *cpu, s64 begin)
{
	unsigned long busy = cpu->awake;
	s64 end = begin;

	if (begin >= cpu->allowance_until) {
		cpu->allowance_until = begin + NSEC_PER_SEC;
		cpu->base.allowance = POSTPONEMENTS_PER_SECOND;
	}
	while (busy && end - begin < SLICE_NS) {
		enum twheel_clock clock = cpu->next_clock++ % TWHEEL_CLOCKS;

		if (!(busy & BIT(clock)))
			continue;
		if (!give_turn(cpu, clock))
			busy &= ~BIT(clock);
		end = ktime_get_ns();
	}
	cpu->base.stats.exhausted += !!busy;
	return end;
}

/* Cancelling leaves a lane booked. Before the alarm is set for the first, sees that it has work. */
static void forget_empty_lanes(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	int i;

	for (i = 0; i < MOST_FORGOTTEN; i++) {
		struct twheel_turn *turn = twheel_turn_first(&cpu->roots[clock]);

		if (!turn || !twheel_lane_forget_if_empty(turn->lane, clock))
			break;
		twheel_turn_set(turn, book_next_tick(turn->lane, clock));
	}
}

static void run_slice(struct twheel_cpu *cpu, s64 begin)
{
	struct twheel_base *base = &cpu->base;
	s64 end, rest;
	unsigned int clock;

	base->stats.callbacks++;
	if (begin >= cpu->rest_until) {
		end = give_turns(cpu, begin);
		rest = clamp_t(s64, (end - begin) >> REST_SHIFT, MIN_REST_NS, MAX_REST_NS);
		cpu->rest_until = end + rest;
		for_each_set_bit(clock, &cpu->awake, TWHEEL_CLOCKS) {
			forget_empty_lanes(cpu, clock);
			if (twheel_turn_next(&cpu->roots[clock]) > twheel_clock_now(clock) + rest) {
				__clear_bit(clock, &cpu->awake);
				cpu->alarms[clock].time = TWHEEL_NEVER;
				set_alarm(cpu, clock);
			}
		}
	}
	if (cpu->awake)
		start_timer(cpu, &cpu->resume, cpu->rest_until);
	base->stats.longest_ns = max_t(u64, base->stats.longest_ns, ktime_get_ns() - begin);
}

static enum hrtimer_restart on_alarm(struct hrtimer *timer)
{
	struct twheel_alarm *alarm = container_of(timer, struct twheel_alarm, timer);
	struct twheel_cpu *cpu = alarm->cpu;
	enum twheel_clock clock = alarm - cpu->alarms;
	s64 now;

	spin_lock(&cpu->base.lock);
	now = ktime_get_ns();
	/*
	 * If the clock has just stepped back, the hrtimer core is still looping on its reading from
	 * before. Booked again from here, the alarm would fire again at once, until the clock had
	 * caught up. Resting first gets us out of that loop.
	 */
	if (clock == TWHEEL_REALTIME && ktime_get_real() < hrtimer_get_expires(timer))
		cpu->rest_until = max_t(s64, cpu->rest_until, now + MIN_REST_NS);
	wake_clock(cpu, clock);
	run_slice(cpu, now);
	spin_unlock(&cpu->base.lock);
	return HRTIMER_NORESTART;
}

static enum hrtimer_restart on_resume(struct hrtimer *timer)
{
	struct twheel_cpu *cpu = container_of(timer, struct twheel_cpu, resume);

	spin_lock(&cpu->base.lock);
	run_slice(cpu, ktime_get_ns());
	spin_unlock(&cpu->base.lock);
	return HRTIMER_NORESTART;
}

/* Nobody runs it until it is hung. */
struct twheel_cpu_lane *twheel_cpu_lane_create(int cpu, struct twheel_queue *owner, bool large,
					       gfp_t gfp)
{
	unsigned int size = large ? full_wheel_size : min(full_wheel_size, SMALL_WHEEL_SIZE);
	struct twheel_cpu_lane *lane = kzalloc_node(sizeof(*lane), gfp, cpu_to_node(cpu));

	if (!lane || twheel_lane_init(&lane->lane, twheel_cpu_base(cpu), owner, size, gfp)) {
		kfree(lane);
		return NULL;
	}
	lane->large = large;
	return lane;
}

void twheel_cpu_lane_free(struct twheel_cpu_lane *lane)
{
	if (lane)
		twheel_lane_destroy(&lane->lane);
	kfree(lane);
}

/* These two are called under the lock of the base that gains or loses the lane. */
void twheel_cpu_lane_hang(struct twheel_cpu_lane *lane, struct twheel_base *base,
			  struct twheel_turn parents[TWHEEL_CLOCKS])
{
	int clock;

	lane->lane.base = base;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		twheel_turn_init(&lane->turns[clock], &parents[clock], &lane->lane);
		twheel_lane_book(&lane->lane, clock);
	}
}

void twheel_cpu_lane_unhang(struct twheel_cpu_lane *lane)
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		twheel_turn_set(&lane->turns[clock], TWHEEL_NEVER);
}

static int init_cpu(int id, u64 tick_ns)
{
	struct twheel_cpu *cpu = per_cpu_ptr(cpus, id);
	int clock, error;

	cpu->base.tick_ns = tick_ns;
	cpu->base.cpu = id;
	spin_lock_init(&cpu->base.lock);
	error = twheel_lane_init(&cpu->common.lane, &cpu->base, NULL, full_wheel_size, GFP_KERNEL);
	if (error)
		return error;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		cpu->alarms[clock].cpu = cpu;
		cpu->alarms[clock].time = TWHEEL_NEVER;
		hrtimer_setup(&cpu->alarms[clock].timer, on_alarm, twheel_clock_id(clock), MODE);
		twheel_turn_init(&cpu->roots[clock], NULL, NULL);
	}
	twheel_cpu_lane_hang(&cpu->common, &cpu->base, cpu->roots);
	hrtimer_setup(&cpu->resume, on_resume, CLOCK_MONOTONIC, MODE);
	cpu->kick.func = on_kick;
	cpu->kick.info = cpu;
	return 0;
}

static void do_nothing(void *unused)
{
}

static void stop_cpu(struct twheel_cpu *cpu)
{
	int clock;

	spin_lock_bh(&cpu->base.lock);
	cpu->stopping = true;
	spin_unlock_bh(&cpu->base.lock);
	/* The first may overtake a kick that is on its way, but only within one interrupt. */
	smp_call_function_single(cpu->base.cpu, do_nothing, NULL, true);
	smp_call_function_single(cpu->base.cpu, do_nothing, NULL, true);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		hrtimer_cancel(&cpu->alarms[clock].timer);
	hrtimer_cancel(&cpu->resume);
	WARN_ON_ONCE(cpu->base.stats.timers);
	twheel_lane_destroy(&cpu->common.lane);
}

int twheel_cpus_init(u64 tick_ns, unsigned int wheel_size)
{
	int id;

	full_wheel_size = wheel_size;
	cpus = alloc_percpu(struct twheel_cpu);
	if (!cpus)
		return -ENOMEM;
	for_each_possible_cpu(id) {
		int error = init_cpu(id, tick_ns);

		if (error) {
			twheel_cpus_exit();
			return error;
		}
	}
	return 0;
}

void twheel_cpus_exit(void)
{
	int id;

	for_each_possible_cpu(id)
		if (per_cpu_ptr(cpus, id)->kick.func)
			stop_cpu(per_cpu_ptr(cpus, id));
	free_percpu(cpus);
}
