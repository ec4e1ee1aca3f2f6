/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The entry points of the files that have too few to need a header each. */
#ifndef TWHEEL_INTERNAL_H
#define TWHEEL_INTERNAL_H

#include <linux/fs.h>

/* dev.c */
extern struct miscdevice twheel_device;

/* mmap.c */
int twheel_mmap(struct file *file, struct vm_area_struct *vma);

/* stats.c */
struct dentry *twheel_stats_create(void);

#endif
