/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Whose turn it is. For each clock, a CPU has a tree: its users, their processes, and their lanes.
 * At every level, those that have work now go round in turn, and the others wait in order of time.
 * So however many lanes a process has, and however much is due on them, it takes one turn in each
 * of its user's rounds. All of it is under the CPU's lock, and costs O(log n) a level.
 */
#ifndef TWHEEL_TURN_H
#define TWHEEL_TURN_H

#include <linux/list.h>
#include <linux/timerqueue.h>
#include <linux/twheel.h>

/* The time of one that has work whatever the clock says, even if that steps back. */
#define TWHEEL_TURN_READY S64_MIN

struct twheel_lane;

/**
 * struct twheel_turn - a node of the tree
 * @parent: NULL for the root
 * @lane: NULL unless this is a leaf
 * @node: its expiry is when there is work: TWHEEL_NEVER, TWHEEL_TURN_READY, or else a time, and
 *	then it is in the parent's @waiting
 * @link: in the parent's @ready
 * @waiting: children, by time
 * @ready: children, in turn
 * @newcomers: turns in a row that have gone to children which had just come due
 * @throttled_until: for a process, on CLOCK_MONOTONIC; see throttle() in cpu.c
 */
struct twheel_turn {
	struct twheel_turn *parent;
	struct twheel_lane *lane;
	struct timerqueue_node node;
	struct list_head link;
	struct timerqueue_head waiting;
	struct list_head ready;
	unsigned int newcomers;
	s64 throttled_until;
};

void twheel_turn_init(struct twheel_turn *turn, struct twheel_turn *parent,
		      struct twheel_lane *lane);
void twheel_turn_end(struct twheel_turn *turn, s64 time, s64 now);
s64 twheel_turn_next(struct twheel_turn *turn);
struct twheel_turn *twheel_turn_first(struct twheel_turn *turn);
struct twheel_turn *twheel_turn_pick(struct twheel_turn *root, s64 now, bool *jumped);

/* The same as ending a turn, for one that has not just had it. */
static inline void twheel_turn_set(struct twheel_turn *turn, s64 time)
{
	twheel_turn_end(turn, time, TWHEEL_TURN_READY);
}

#endif
