/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Each CPU's counters, in debugfs. */
#ifndef TWHEEL_STATS_H
#define TWHEEL_STATS_H

void twheel_stats_init(void);
void twheel_stats_exit(void);

#endif
