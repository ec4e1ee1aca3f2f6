/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A base for every possible CPU, and the hrtimers that run it. */
#ifndef TWHEEL_CPU_H
#define TWHEEL_CPU_H

#include "core/base.h"

int twheel_cpus_init(u64 tick_ns, unsigned int wheel_size);
void twheel_cpus_exit(void);
struct twheel_base *twheel_cpu_base(int cpu);

#endif
