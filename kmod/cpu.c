// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each clock has an hrtimer, on that clock, that sleeps until one of the CPU's wheel sets has work.
 * Work is done in slices, with a pause after each. If work is left, a fourth hrtimer ends the
 * pause. That one is monotonic, since a step back of CLOCK_REALTIME would lengthen the pause.
 *
 * The hrtimers never restart themselves, and are started on their own CPU, under the base's lock;
 * another CPU asks by IPI. No hotplug callback is needed: the hrtimer core migrates them, and they
 * work from any CPU.
 */
#include "cpu.h"

#include <linux/cpumask.h>
#include <linux/percpu.h>
#include <linux/sched/isolation.h>
#include <linux/smp.h>

#include "core/ops/ops.h"

/* A wheel visits one quantum of timers at a time. A slice runs quanta until SLICE_NS has passed. */
#define QUANTUM 512
#define SHORT_QUANTUM 16
#define SLICE_NS (100 * NSEC_PER_USEC)

/*
 * The pause is a quarter of the slice, which leaves tasks a share of even a slow CPU. It is capped
 * because a slice can also be long from being preempted, by a real-time task or a hypervisor.
 */
#define PAUSE_SHIFT 2
#define MIN_PAUSE_NS (20 * NSEC_PER_USEC)
#define MAX_PAUSE_NS NSEC_PER_MSEC

/* This bounds the work of unschedule_empty_wheels(). */
#define MAX_UNSCHEDULED 16

#define POSTPONEMENTS_PER_SECOND 500000
#define MAX_THROTTLE_NS (100 * NSEC_PER_MSEC)

#define MODE HRTIMER_MODE_ABS_PINNED_SOFT

struct twheel_clock_timer {
	struct hrtimer timer;
	struct twheel_cpu *cpu;
	s64 time; /* that it is set for, or TWHEEL_FAIR_READY while its clock is awake */
};

struct twheel_cpu {
	struct twheel_base base;
	struct twheel_cpu_wheelset common;
	struct hrtimer resume;
	call_single_data_t kick;
	atomic_t kick_pending;

	/* Under base.lock. */
	struct twheel_clock_timer clock_timers[TWHEEL_CLOCKS];
	struct twheel_fair_entity roots[TWHEEL_CLOCKS];
	unsigned long awake; /* the clocks that wait for a slice, not for their hrtimer */
	unsigned int next_clock;
	s64 pause_until;
	s64 allowance_until;
	bool stopping;
};

static struct twheel_cpu __percpu *cpus;
unsigned long twheel_wheel_size = 512;

struct twheel_base *twheel_cpu_base(int cpu)
{
	return &per_cpu_ptr(cpus, cpu)->base;
}

struct twheel_cpu_wheelset *twheel_cpu_common_wheelset(int cpu)
{
	return &per_cpu_ptr(cpus, cpu)->common;
}

struct twheel_fair_entity *twheel_cpu_roots(int cpu)
{
	return per_cpu_ptr(cpus, cpu)->roots;
}

/*
 * Chooses a queue's CPU, which is the caller's unless that is isolated from timers. Otherwise it is
 * @base_cpu, if that is not -1 and can take timers, or else any housekeeping CPU. @base_cpu is
 * preferred because newer kernels return another CPU each time, and the queue would never settle.
 */
int twheel_cpu_for_caller(int base_cpu)
{
	int cpu = raw_smp_processor_id();

	if (likely(housekeeping_cpu(cpu, HK_TYPE_TIMER)))
		return cpu;
	if (base_cpu >= 0 && cpu_active(base_cpu) && housekeeping_cpu(base_cpu, HK_TYPE_TIMER))
		return base_cpu;
	preempt_disable();
	cpu = housekeeping_any_cpu(HK_TYPE_TIMER);
	preempt_enable();
	return cpu;
}

static void on_kick(void *data)
{
	struct twheel_cpu *cpu = data;

	/* Pairs with the exchange in start_timer(), after which the kick may be reused. */
	atomic_set_release(&cpu->kick_pending, 0);
	hrtimer_start(&cpu->resume, 0, MODE);
}

static void wake_clock(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	__set_bit(clock, &cpu->awake);
	cpu->clock_timers[clock].time = TWHEEL_FAIR_READY;
}

/*
 * Starts @timer. From another CPU, which may be isolated, that would pin the timer there, so this
 * has the base's own CPU run a slice instead, and returns false. A CPU that is active stays online
 * for a grace period, so the IPI arrives.
 */
static bool start_timer(struct twheel_cpu *cpu, struct hrtimer *timer, s64 time)
{
	int base_cpu = cpu->base.cpu;

	lockdep_assert_held(&cpu->base.lock);
	if (cpu->stopping)
		return true;
	if (unlikely(base_cpu != smp_processor_id()) && cpu_active(base_cpu)) {
		/* An earlier kick that has yet to run will do as well. */
		if (!atomic_xchg(&cpu->kick_pending, 1))
			smp_call_function_single_async(base_cpu, &cpu->kick);
		return false;
	}
	hrtimer_start(timer, time, MODE);
	return true;
}

/* Brings the hrtimer forward if need be. It is never put back: firing early does no harm. */
static void set_clock_timer(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	struct twheel_clock_timer *clock_timer = &cpu->clock_timers[clock];
	s64 time = twheel_fair_next(&cpu->roots[clock]);

	if (time >= clock_timer->time)
		return;
	clock_timer->time = time;
	if (!start_timer(cpu, &clock_timer->timer, max(time, 0LL)))
		wake_clock(cpu, clock);
}

/* Returns the time of the wheel's next work. */
static s64 schedule_next_tick(struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	wheelset->scheduled[clock] = twheel_wheelset_next(wheelset, clock);
	return twheel_tick_time(wheelset->scheduled[clock], wheelset->tick_ns);
}

void twheel_wheelset_schedule(struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	twheel_fair_set(
		&container_of(wheelset, struct twheel_cpu_wheelset, wheelset)->entities[clock],
		schedule_next_tick(wheelset, clock));
	set_clock_timer(container_of(wheelset->base, struct twheel_cpu, base), clock);
}

/*
 * Charges the process of the wheel that has just run for the postponements of its O_ASYNC queues,
 * and returns how long the wheel must wait. Each process has its own token bucket, which holds a
 * second's worth, so no other process can delay its signals. The CPU's common wheel set has too few
 * timers to be charged.
 */
static s64 throttle(struct twheel_cpu *cpu, struct twheel_fair_entity *entity)
{
	s64 cost = cpu->base.async_postponements * (NSEC_PER_SEC / POSTPONEMENTS_PER_SECOND);
	s64 *until = &entity->parent->throttled_until, now;

	cpu->base.async_postponements = 0;
	if (likely(!cost) || entity->wheelset == &cpu->common.wheelset)
		return 0;
	now = ktime_get_ns();
	*until = clamp_t(s64, *until, now - NSEC_PER_SEC, now + MAX_THROTTLE_NS) + cost;
	return max(*until - now, 0LL);
}

/* Returns whether the clock has more work now. */
static bool run_quantum(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	s64 now = twheel_clock_now(clock);
	bool jumped = false;
	struct twheel_fair_entity *entity = twheel_fair_pick(&cpu->roots[clock], now, &jumped);
	int budget = jumped ? SHORT_QUANTUM : QUANTUM;

	if (entity) {
		bool more = twheel_wheelset_run(entity->wheelset, clock, now, budget);
		s64 resume = now + throttle(cpu, entity);

		if (more && resume == now)
			entity->wheelset->scheduled[clock] = 0; /* and it stays ready */
		else
			twheel_fair_requeue(entity,
					    max(schedule_next_tick(entity->wheelset, clock),
						resume),
					    now);
	}
	return twheel_fair_next(&cpu->roots[clock]) <= now;
}

/* Gives the clocks that are awake a quantum each, in rotation. Returns the time at the end. */
static s64 run_quanta(struct twheel_cpu *cpu, s64 begin)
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
		if (!run_quantum(cpu, clock))
			busy &= ~BIT(clock);
		end = ktime_get_ns();
	}
	cpu->base.stats.exhausted += !!busy;
	return end;
}

/*
 * A wheel stays scheduled when its timers are cancelled. Before the hrtimer is set for the first
 * wheel, this makes sure that it is not empty, which would waste an interrupt.
 */
static void unschedule_empty_wheels(struct twheel_cpu *cpu, enum twheel_clock clock)
{
	int i;

	for (i = 0; i < MAX_UNSCHEDULED; i++) {
		struct twheel_fair_entity *entity = twheel_fair_first(&cpu->roots[clock]);

		if (!entity || !twheel_wheelset_clear_if_empty(entity->wheelset, clock))
			break;
		twheel_fair_set(entity, schedule_next_tick(entity->wheelset, clock));
	}
}

static void run_slice(struct twheel_cpu *cpu, s64 begin)
{
	struct twheel_base *base = &cpu->base;
	s64 end, pause;
	unsigned int clock;

	base->stats.callbacks++;
	if (begin >= cpu->pause_until) {
		end = run_quanta(cpu, begin);
		pause = clamp_t(s64, (end - begin) >> PAUSE_SHIFT, MIN_PAUSE_NS, MAX_PAUSE_NS);
		cpu->pause_until = end + pause;
		for_each_set_bit(clock, &cpu->awake, TWHEEL_CLOCKS) {
			unschedule_empty_wheels(cpu, clock);
			if (twheel_fair_next(&cpu->roots[clock]) >
			    twheel_clock_now(clock) + pause) {
				__clear_bit(clock, &cpu->awake);
				cpu->clock_timers[clock].time = TWHEEL_NEVER;
				set_clock_timer(cpu, clock);
			}
		}
	}
	if (cpu->awake)
		start_timer(cpu, &cpu->resume, cpu->pause_until);
	base->stats.longest_ns = max_t(u64, base->stats.longest_ns, ktime_get_ns() - begin);
}

static enum hrtimer_restart on_clock_timer(struct hrtimer *timer)
{
	struct twheel_clock_timer *clock_timer = container_of(timer, struct twheel_clock_timer,
							      timer);
	struct twheel_cpu *cpu = clock_timer->cpu;
	enum twheel_clock clock = clock_timer - cpu->clock_timers;
	s64 now;

	spin_lock(&cpu->base.lock);
	now = ktime_get_ns();
	/*
	 * If the clock has just stepped back, the hrtimer core is still looping with its reading
	 * from before. Restarted from here, the hrtimer would fire again at once, until the clock
	 * had caught up. A pause on the monotonic clock ends that loop.
	 */
	if (clock == TWHEEL_REALTIME && ktime_get_real() < hrtimer_get_expires(timer))
		cpu->pause_until = max_t(s64, cpu->pause_until, now + MIN_PAUSE_NS);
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

/* These two are called under the lock of the base that gains or loses the wheel set. */
void twheel_cpu_wheelset_attach(struct twheel_cpu_wheelset *wheelset, struct twheel_base *base,
				struct twheel_fair_entity parents[TWHEEL_CLOCKS])
{
	int clock;

	wheelset->wheelset.base = base;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		twheel_fair_init(&wheelset->entities[clock], &parents[clock], &wheelset->wheelset);
		twheel_wheelset_schedule(&wheelset->wheelset, clock);
	}
}

void twheel_cpu_wheelset_detach(struct twheel_cpu_wheelset *wheelset)
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		twheel_fair_set(&wheelset->entities[clock], TWHEEL_NEVER);
}

static int init_cpu(int id, u64 tick_ns)
{
	struct twheel_cpu *cpu = per_cpu_ptr(cpus, id);
	int clock, error;

	cpu->base.tick_ns = tick_ns;
	cpu->base.cpu = id;
	spin_lock_init(&cpu->base.lock);
	error = twheel_wheelset_init(&cpu->common.wheelset, &cpu->base, tick_ns, TWHEEL_ALL_CLOCKS,
				     twheel_wheel_size, GFP_KERNEL);
	if (error)
		return error;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		cpu->clock_timers[clock].cpu = cpu;
		cpu->clock_timers[clock].time = TWHEEL_NEVER;
		hrtimer_setup(&cpu->clock_timers[clock].timer, on_clock_timer,
			      twheel_clock_id(clock), MODE);
		twheel_fair_init(&cpu->roots[clock], NULL, NULL);
	}
	twheel_cpu_wheelset_attach(&cpu->common, &cpu->base, cpu->roots);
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
	/* Wait for any kick in flight. The first call may overtake it, but only within one IPI. */
	smp_call_function_single(cpu->base.cpu, do_nothing, NULL, true);
	smp_call_function_single(cpu->base.cpu, do_nothing, NULL, true);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		hrtimer_cancel(&cpu->clock_timers[clock].timer);
	hrtimer_cancel(&cpu->resume);
	WARN_ON_ONCE(cpu->base.stats.timers);
	twheel_wheelset_destroy(&cpu->common.wheelset);
}

int twheel_cpus_init(u64 tick_ns)
{
	int id;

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
