// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "stats.h"

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "cpu.h"

static struct dentry *directory;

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
	seq_printf(m, "exhausted: %llu\n", stats.exhausted);
	seq_printf(m, "longest_ns: %llu\n", stats.longest_ns);
	seq_puts(m, "lateness_us:");
	for (i = 0; i < TWHEEL_LATENESS_BUCKETS; i++)
		seq_printf(m, " %llu", stats.lateness[i]);
	seq_putc(m, '\n');
	return 0;
}

static int stats_open(struct inode *inode, struct file *file)
{
	return single_open(file, stats_show, inode->i_private);
}

/* Resets the one figure that cannot be had for an interval by subtracting two readings. */
static ssize_t stats_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	struct twheel_base *base = file_inode(file)->i_private;

	spin_lock_bh(&base->lock);
	base->stats.longest_ns = 0;
	spin_unlock_bh(&base->lock);
	return size;
}

static const struct file_operations stats_fops = {
	.owner = THIS_MODULE,
	.open = stats_open,
	.read = seq_read,
	.write = stats_write,
	.llseek = seq_lseek,
	.release = single_release,
};

void twheel_stats_init(void)
{
	char name[16];
	int cpu;

	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for_each_possible_cpu(cpu) {
		snprintf(name, sizeof(name), "cpu%d", cpu);
		debugfs_create_file(name, 0600, directory, twheel_cpu_base(cpu), &stats_fops);
	}
}

void twheel_stats_exit(void)
{
	debugfs_remove_recursive(directory);
}
