/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Who a queue belongs to: the process that opened it, and above that its user. */
#ifndef TWHEEL_TENANT_H
#define TWHEEL_TENANT_H

#include "core/storage/quota.h"
#include "cpu.h"

/* What a tenant has on one CPU. Under that CPU's lock, but for @parent. */
struct twheel_share {
	struct twheel_share *parent; /* a process's user */
	struct twheel_fair_entity entities[TWHEEL_CLOCKS];
	unsigned int common_queues; /* queues on the CPU's common wheel set */
	struct twheel_cpu_wheelset
		*wheelset; /* for a process's other small queues, while it has any */
};

struct twheel_tenant;

extern unsigned long twheel_max_user_timers;

struct twheel_tenant *twheel_tenant_get(void);
void twheel_tenant_put(struct twheel_tenant *tenant);
struct twheel_user *twheel_tenant_payer(struct twheel_tenant *process);
int twheel_quota_add_overhead(struct twheel_user *user, long bytes);
struct twheel_share *twheel_tenant_share(struct twheel_tenant *process, int cpu, gfp_t gfp);

#endif
