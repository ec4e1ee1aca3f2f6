// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each wheel has an alarm, on its own clock, that sleeps until the wheel has work. Work is done in
 * slices with a rest after each. A backlog resumes from a fourth hrtimer, always monotonic: on
 * CLOCK_REALTIME, a step back would stretch the rest.
 *
 * The hrtimers are only started under the base's lock, and never restart themselves. No hotplug
 * callback is needed: the hrtimer core migrates them, and they work from any CPU.
 */
#include "cpu.h"

#include <linux/cpumask.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "core/ticks.h"

/* A slice ends with the first round that finds SLICE_NS spent. */
#define ROUND_BUDGET 512
#define SLICE_NS (100 * NSEC_PER_USEC)

/*
 * The rest is a quarter of the slice, which leaves tasks a share of even a slow CPU. It is capped
 * because a slice can also be long from being preempted, by a real-time task or a hypervisor.
 */
#define REST_SHIFT 2
#define MIN_REST_NS (20 * NSEC_PER_USEC)
#define MAX_REST_NS NSEC_PER_MSEC

#define MODE HRTIMER_MODE_ABS_PINNED_SOFT

struct twheel_alarm {
	struct hrtimer timer;
	struct twheel_cpu *cpu;
};

struct twheel_cpu {
	struct twheel_base base;
	struct twheel_alarm alarms[TWHEEL_CLOCKS];
	struct hrtimer resume;
	struct work_struct go_home;

	/* Under base.lock. */
	unsigned long awake; /* the clocks that wait for a slice, not for their alarm */
	unsigned int turn;
	s64 rest_until;
	bool stopping;
};

static struct twheel_cpu __percpu *cpus;

struct twheel_base *twheel_cpu_base(int cpu)
{
	return &per_cpu_ptr(cpus, cpu)->base;
}

struct twheel_base *twheel_base_choose(struct twheel_base *base)
{
	return twheel_cpu_base(raw_smp_processor_id());
}

static void start(struct twheel_cpu *cpu, struct hrtimer *timer, s64 time)
{
	int home = cpu->base.cpu;

	lockdep_assert_held(&cpu->base.lock);
	if (cpu->stopping)
		return;
	hrtimer_start(timer, time, MODE);
	/* That pinned it to this CPU, which need not be the base's. */
	if (home != smp_processor_id() && cpu_online(home))
		schedule_work_on(home, &cpu->go_home);
}

static void repin(struct hrtimer *timer)
{
	if (hrtimer_is_queued(timer))
		hrtimer_start(timer, hrtimer_get_expires(timer), MODE);
}

/* One that fires meanwhile fires twice, and finds nothing to do the second time. */
static void go_home(struct work_struct *work)
{
	struct twheel_cpu *cpu = container_of(work, struct twheel_cpu, go_home);
	int clock;

	spin_lock_bh(&cpu->base.lock);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		repin(&cpu->alarms[clock].timer);
	repin(&cpu->resume);
	spin_unlock_bh(&cpu->base.lock);
}

static s64 next_work(const struct twheel_base *base, enum twheel_clock clock)
{
	return twheel_tick_time(base->wheels[clock].next, base->tick_ns);
}

void twheel_base_book(struct twheel_base *base, enum twheel_clock clock)
{
	struct twheel_cpu *cpu = container_of(base, struct twheel_cpu, base);
	s64 time = next_work(base, clock);

	base->booked[clock] = base->wheels[clock].next;
	if (time != TWHEEL_NEVER)
		start(cpu, &cpu->alarms[clock].timer, time);
}

/* Gives the clocks that are awake a round each, in turn. Returns the time at the end. */
static s64 work(struct twheel_cpu *cpu, s64 begin)
{
	unsigned long busy = cpu->awake;
	s64 end = begin;

	while (busy && end - begin < SLICE_NS) {
		enum twheel_clock clock = cpu->turn++ % TWHEEL_CLOCKS;

		if (!(busy & BIT(clock)))
			continue;
		if (!twheel_base_run(&cpu->base, clock, twheel_clock_now(clock), ROUND_BUDGET))
			busy &= ~BIT(clock);
		end = ktime_get_ns();
	}
	cpu->base.stats.exhausted += !!busy;
	return end;
}

static void run_slice(struct twheel_cpu *cpu, s64 begin)
{
	struct twheel_base *base = &cpu->base;
	s64 end, rest;
	unsigned int clock;

	base->stats.callbacks++;
	if (begin >= cpu->rest_until) {
		end = work(cpu, begin);
		rest = clamp_t(s64, (end - begin) >> REST_SHIFT, MIN_REST_NS, MAX_REST_NS);
		cpu->rest_until = end + rest;
		for_each_set_bit(clock, &cpu->awake, TWHEEL_CLOCKS) {
			if (next_work(base, clock) - twheel_clock_now(clock) > rest) {
				__clear_bit(clock, &cpu->awake);
				twheel_base_book(base, clock);
			}
		}
	}
	if (cpu->awake)
		start(cpu, &cpu->resume, cpu->rest_until);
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
	__set_bit(clock, &cpu->awake);
	cpu->base.booked[clock] = 0;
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

static int init_cpu(int id, u64 tick_ns, unsigned int wheel_size)
{
	struct twheel_cpu *cpu = per_cpu_ptr(cpus, id);
	int error = twheel_base_init(&cpu->base, id, tick_ns, wheel_size);
	int clock;

	if (error)
		return error;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		cpu->alarms[clock].cpu = cpu;
		hrtimer_setup(&cpu->alarms[clock].timer, on_alarm, twheel_clock_id(clock), MODE);
	}
	hrtimer_setup(&cpu->resume, on_resume, CLOCK_MONOTONIC, MODE);
	INIT_WORK(&cpu->go_home, go_home);
	return 0;
}

static void stop_cpu(struct twheel_cpu *cpu)
{
	int clock;

	spin_lock_bh(&cpu->base.lock);
	cpu->stopping = true;
	spin_unlock_bh(&cpu->base.lock);
	cancel_work_sync(&cpu->go_home);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		hrtimer_cancel(&cpu->alarms[clock].timer);
	hrtimer_cancel(&cpu->resume);
	twheel_base_destroy(&cpu->base);
}

int twheel_cpus_init(u64 tick_ns, unsigned int wheel_size)
{
	int id;

	cpus = alloc_percpu(struct twheel_cpu);
	if (!cpus)
		return -ENOMEM;
	for_each_possible_cpu(id) {
		int error = init_cpu(id, tick_ns, wheel_size);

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
		if (twheel_cpu_base(id)->tick_ns)
			stop_cpu(per_cpu_ptr(cpus, id));
	free_percpu(cpus);
}
