/* SPDX-License-Identifier: MIT */
/* One thread's share of a round: random calls on the round's queues. */
#ifndef TWHEEL_TESTS_WORKER_H
#define TWHEEL_TESTS_WORKER_H

#include "entries.h"

#define QUEUES 2

struct worker {
	struct model *const *models;
	struct entries *entries;
	uint32_t first_key, keys; /* its own, in each queue and in the table */
	int operations; /* it stops once it has submitted this many */
	struct reader readers[QUEUES];
	int cancel_percent;
	bool has_a_peak; /* and then a lull, long enough for the queues to be compacted */
};

/* A task whose context is a struct worker. */
long run_worker(struct task *task);

/* A random call on /dev/twheel that must change no timer, most of them invalid. */
void make_raw_call(struct model *model);

#endif
