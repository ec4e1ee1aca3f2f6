/* SPDX-License-Identifier: MIT */
/* One thread's share of a round: random calls on the round's queues. */
#ifndef TWHEEL_TESTS_WORKER_H
#define TWHEEL_TESTS_WORKER_H

#include "model.h"

#define QUEUES 2

struct worker {
	struct model *const *models;
	uint32_t first_key, keys; /* its own, in each queue */
	int operations; /* it stops once it has submitted this many */
	struct reader readers[QUEUES];
	int cancel_percent;
};

/* A task whose context is a struct worker. */
long run_worker(struct task *task);

/* A random call on /dev/twheel that must change no timer, most of them invalid. */
void make_raw_call(struct model *model);

#endif
