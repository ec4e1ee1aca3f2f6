// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/debugfs.h>
#include <linux/log2.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "core/queue/queue.h"
#include "cpu.h"
#include "internal.h"
#include "tenant.h"

/* A timer, with its share of the index and of the pool's page headers. */
#define BYTES_PER_TIMER 82

struct parameter {
	unsigned long *value;
	unsigned long least;
	unsigned long most;
	bool given;
};

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	struct parameter *parameter = kp->arg;
	unsigned long value;

	if (kstrtoul(text, 0, &value) || value < parameter->least || value > parameter->most) {
		pr_err("%s must be from %lu to %lu\n", kp->name, parameter->least, parameter->most);
		return -EINVAL;
	}
	WRITE_ONCE(*parameter->value, value);
	parameter->given = true;
	return 0;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;

	return scnprintf(text, PAGE_SIZE, "%lu\n", *parameter->value);
}

static const struct kernel_param_ops parameter_ops = {
	.set = parameter_set,
	.get = parameter_get,
};

static unsigned long tick_ns = NSEC_PER_MSEC;
static struct parameter tick = { &tick_ns, 10 * NSEC_PER_USEC, NSEC_PER_SEC };
module_param_cb(tick_ns, &parameter_ops, &tick, 0444);
MODULE_PARM_DESC(tick_ns, "Length of a tick, from 10 us to 1 s (default: 1 ms)");

static struct parameter size = { &twheel_wheel_size, 1, TWHEEL_WHEEL_MAX_SIZE };
module_param_cb(wheel_size, &parameter_ops, &size, 0444);
MODULE_PARM_DESC(wheel_size, "Slots per wheel level, from 1 to 4096 (default: 512)");

static struct parameter user_limit = { &twheel_max_user_timers, 0, ULONG_MAX };
module_param_cb(max_user_timers, &parameter_ops, &user_limit, 0644);
MODULE_PARM_DESC(max_user_timers, "Timers that one user may hold (default: a sixteenth of RAM)");

/* More queues shrinking at once would fill each other's pauses, and starve the CPU's tasks. */
#define MAX_SHRINKING 2

/* Both are unbound, which keeps their work off isolated CPUs. */
struct workqueue_struct *twheel_shrink_workqueue, *twheel_wake_workqueue;

static struct dentry *stats_directory;

static int __init twheel_init(void)
{
	struct sysinfo memory;
	int error;

	si_meminfo(&memory);
	if (!user_limit.given)
		twheel_max_user_timers = (memory.totalram - memory.totalhigh) / 16 * PAGE_SIZE /
					 BYTES_PER_TIMER;
	twheel_wheel_size =
		roundup_pow_of_two(max_t(unsigned long, twheel_wheel_size, TWHEEL_WHEEL_MIN_SIZE));

	twheel_shrink_workqueue = alloc_workqueue("twheel-shrink", WQ_UNBOUND, MAX_SHRINKING);
	if (!twheel_shrink_workqueue)
		return -ENOMEM;
	twheel_wake_workqueue = alloc_workqueue("twheel-wake", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!twheel_wake_workqueue) {
		error = -ENOMEM;
		goto no_wakers;
	}
	error = twheel_cpus_init(tick_ns);
	if (error)
		goto no_cpus;
	error = misc_register(&twheel_device);
	if (error)
		goto no_device;
	stats_directory = twheel_stats_create();
	return 0;

no_device:
	twheel_cpus_exit();
no_cpus:
	destroy_workqueue(twheel_wake_workqueue);
no_wakers:
	destroy_workqueue(twheel_shrink_workqueue);
	return error;
}

static void __exit twheel_exit(void)
{
	debugfs_remove_recursive(stats_directory);
	misc_deregister(&twheel_device);
	twheel_cpus_exit();
	destroy_workqueue(twheel_wake_workqueue);
	destroy_workqueue(twheel_shrink_workqueue);
}

module_init(twheel_init);
module_exit(twheel_exit);

MODULE_DESCRIPTION("Millions of timers on one file descriptor");
MODULE_LICENSE("Dual MIT/GPL");
