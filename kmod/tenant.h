/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A tenant is a process that has opened a queue, or the user of such a process. */
#ifndef TWHEEL_TENANT_H
#define TWHEEL_TENANT_H

#include "cpu.h"

/* A share is a tenant's state on one CPU. That CPU's lock guards all but @parent. */
struct twheel_share {
	struct twheel_share *parent; /* for a process, its user's share */
	struct twheel_fair_entity entities[TWHEEL_CLOCKS];
	unsigned int common_queues; /* queues on the CPU's common wheel set */
	struct twheel_cpu_wheelset *wheelset; /* for a process's other small queues, or NULL */
};

struct twheel_tenant;

extern unsigned long twheel_max_user_timers;

struct twheel_tenant *twheel_tenant_get(void);
void twheel_tenant_put(struct twheel_tenant *tenant);
struct twheel_user *twheel_tenant_payer(struct twheel_tenant *process);
int twheel_quota_add_overhead(struct twheel_user *user, long bytes);
struct twheel_share *twheel_tenant_share(struct twheel_tenant *process, int cpu, gfp_t gfp);

#endif
