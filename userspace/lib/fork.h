/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_FORK_H
#define TWHEEL_FORK_H

/*
 * This count rises in the child at each fork(). An object that belongs to one process records it
 * when it is made, and so can recognise a child without calling getpid().
 */
extern unsigned int twheel_forks __attribute__((visibility("hidden")));

/*
 * This lock guards the library's global lists. fork() takes it, so a child finds it unlocked. Do
 * not allocate or free under it, because fork() may already hold the allocator's locks by then.
 */
void twheel_global_lock(void);
void twheel_global_unlock(void);

#endif
