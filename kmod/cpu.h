/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A base for every possible CPU, its lanes, and the hrtimers that run them. */
#ifndef TWHEEL_CPU_H
#define TWHEEL_CPU_H

#include "core/lane.h"
#include "turn.h"

struct twheel_user;

/* A lane, and its leaf in the tree of each clock. */
struct twheel_cpu_lane {
	struct twheel_lane lane;
	struct twheel_turn turns[TWHEEL_CLOCKS];
	unsigned int queues; /* that are placed on it, under its base's lock */
	bool large;
	struct twheel_user *payer;
};

int twheel_cpus_init(u64 tick_ns, unsigned int wheel_size);
void twheel_cpus_exit(void);
struct twheel_base *twheel_cpu_base(int cpu);
struct twheel_cpu_lane *twheel_cpu_common_lane(int cpu);
struct twheel_turn *twheel_cpu_roots(int cpu);
int twheel_cpu_for_caller(int home);

struct twheel_cpu_lane *twheel_cpu_lane_create(int cpu, struct twheel_queue *owner, bool large,
					       gfp_t gfp);
void twheel_cpu_lane_free(struct twheel_cpu_lane *lane);
void twheel_cpu_lane_hang(struct twheel_cpu_lane *lane, struct twheel_base *base,
			  struct twheel_turn parents[TWHEEL_CLOCKS]);
void twheel_cpu_lane_unhang(struct twheel_cpu_lane *lane);

#endif
