/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_FORK_H
#define TWHEEL_FORK_H

/*
 * Rises in the child at each fork(). An object that belongs to one process records the count when it
 * is made, and so can recognise a child without calling getpid().
 */
extern unsigned int twheel_forks __attribute__((visibility("hidden")));

#endif
