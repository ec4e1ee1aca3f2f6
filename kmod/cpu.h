/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A base for every possible CPU, its wheel sets, and the hrtimers that run them. */
#ifndef TWHEEL_CPU_H
#define TWHEEL_CPU_H

#include "core/wheelset.h"
#include "fair.h"

/* A wheel set, and its leaf in the tree of each clock. */
struct twheel_cpu_wheelset {
	struct twheel_wheelset wheelset;
	struct twheel_fair_entity entities[TWHEEL_CLOCKS];
	unsigned int queues; /* that are placed on it, under its base's lock */
	bool large;
	struct twheel_user *payer;
};

extern unsigned long twheel_wheel_size;

int twheel_cpus_init(u64 tick_ns);
void twheel_cpus_exit(void);
struct twheel_base *twheel_cpu_base(int cpu);
struct twheel_cpu_wheelset *twheel_cpu_common_wheelset(int cpu);
struct twheel_fair_entity *twheel_cpu_roots(int cpu);
int twheel_cpu_for_caller(int base_cpu);

void twheel_cpu_wheelset_attach(struct twheel_cpu_wheelset *wheelset, struct twheel_base *base,
				struct twheel_fair_entity parents[TWHEEL_CLOCKS]);
void twheel_cpu_wheelset_detach(struct twheel_cpu_wheelset *wheelset);

#endif
