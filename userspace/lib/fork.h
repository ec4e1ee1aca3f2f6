/* SPDX-License-Identifier: MIT */
/* What belongs to one process notes this count when it is made. In a child, the two differ. */
#ifndef TWHEEL_FORK_H
#define TWHEEL_FORK_H

extern unsigned int twheel_forks __attribute__((visibility("hidden")));

/* Returns twheel_forks, which counts from the first call on. */
unsigned int twheel_forks_watch(void);

#endif
