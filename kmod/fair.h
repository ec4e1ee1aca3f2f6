/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Hierarchical round robin decides which wheel runs next. For each clock, a CPU has a tree of its
 * users, their processes, and those processes' wheel sets. At every level the children that have
 * work now get one quantum each, and the others wait in order of time. So a process gets one
 * quantum in each of its user's rounds, however many wheels it has and however much is due on them.
 * The CPU's lock guards the tree, and each step costs O(log n) a level.
 */
#ifndef TWHEEL_FAIR_H
#define TWHEEL_FAIR_H

#include <linux/list.h>
#include <linux/timerqueue.h>
#include <linux/twheel.h>

/* The time of an entity that has work now, and keeps it even if the clock steps back. */
#define TWHEEL_FAIR_READY S64_MIN

struct twheel_wheelset;

/**
 * struct twheel_fair_entity - a node of the tree
 * @parent: NULL for the root
 * @wheelset: NULL unless this is a leaf
 * @node: its expiry is when there is work: TWHEEL_NEVER, TWHEEL_FAIR_READY, or else a time, and
 *	then it is in the parent's @waiting
 * @link: in the parent's @ready
 * @waiting: children, by time
 * @ready: children that have work now, in round-robin order
 * @short_quanta: quanta in a row that have gone to children which had just come due
 * @throttled_until: for a process, on CLOCK_MONOTONIC; see throttle() in cpu.c
 */
struct twheel_fair_entity {
	struct twheel_fair_entity *parent;
	struct twheel_wheelset *wheelset;
	struct timerqueue_node node;
	struct list_head link;
	struct timerqueue_head waiting;
	struct list_head ready;
	unsigned int short_quanta;
	s64 throttled_until;
};

void twheel_fair_init(struct twheel_fair_entity *entity, struct twheel_fair_entity *parent,
		      struct twheel_wheelset *wheelset);
void twheel_fair_requeue(struct twheel_fair_entity *entity, s64 time, s64 now);
s64 twheel_fair_next(struct twheel_fair_entity *entity);
struct twheel_fair_entity *twheel_fair_first(struct twheel_fair_entity *entity);
struct twheel_fair_entity *twheel_fair_pick(struct twheel_fair_entity *root, s64 now, bool *jumped);

/* As twheel_fair_requeue(), for an entity that has not just run. */
static inline void twheel_fair_set(struct twheel_fair_entity *entity, s64 time)
{
	twheel_fair_requeue(entity, time, TWHEEL_FAIR_READY);
}

#endif
