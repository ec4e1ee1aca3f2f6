// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each CPU's counters, in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "cpu.h"
#include "internal.h"

static int stats_show(struct seq_file *m, void *unused)
{
	struct twheel_base *base = m->private;
	struct twheel_stats stats;
	int i;

	spin_lock_bh(&base->lock);
	stats = base->stats;
	spin_unlock_bh(&base->lock);

	seq_printf(m, "timers: %llu\n", stats.timers);
	seq_printf(m, "callbacks: %llu\n", stats.callbacks);
	seq_printf(m, "expiries: %llu\n", stats.expiries);
	seq_printf(m, "cascades: %llu\n", stats.cascades);
	seq_printf(m, "postponements: %llu\n", stats.postponements);
	seq_printf(m, "flushes: %llu\n", stats.flushes);
	seq_printf(m, "exhausted: %llu\n", stats.exhausted);
	seq_printf(m, "longest_ns: %llu\n", stats.longest_ns);
	seq_puts(m, "lateness_us:");
	for (i = 0; i < TWHEEL_LATENESS_BUCKETS; i++)
		seq_printf(m, " %llu", stats.lateness[i]);
	seq_putc(m, '\n');
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(stats);

/*
 * Resets the one figure that cannot be had for an interval by subtracting two readings. It has a
 * file of its own because under lockdown a writable file cannot even be read.
 */
static ssize_t reset_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct twheel_base *base = twheel_cpu_base(cpu);

		spin_lock_bh(&base->lock);
		base->stats.longest_ns = 0;
		spin_unlock_bh(&base->lock);
	}
	return size;
}

static const struct file_operations reset_fops = {
	.owner = THIS_MODULE,
	.write = reset_write,
};

/* Returns the directory, for the caller to remove. */
struct dentry *twheel_stats_create(void)
{
	struct dentry *directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	char name[16];
	int cpu;

	debugfs_create_file("reset", 0200, directory, NULL, &reset_fops);
	for_each_possible_cpu(cpu) {
		snprintf(name, sizeof(name), "cpu%d", cpu);
		debugfs_create_file(name, 0400, directory, twheel_cpu_base(cpu), &stats_fops);
	}
	return directory;
}
