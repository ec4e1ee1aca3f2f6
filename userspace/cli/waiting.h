/* SPDX-License-Identifier: MIT */
/* The lines that twheel delay holds, each with a timer. */
#ifndef TWHEEL_CLI_WAITING_H
#define TWHEEL_CLI_WAITING_H

#include <twheel.h>

#include "request.h"
#include "table.h"

#define WAITING_BATCH 1024

struct waiting {
	struct twheel *queue;
	int64_t resolution_ns;
	struct table lines; /* by key, until their events are read */
	struct table ticks;
	struct twheel_op ops[WAITING_BATCH]; /* not yet submitted */
	size_t op_count;
	struct line **due;
	size_t due_count, due_capacity;
	bool refused; /* a line got no timer, which has been reported */
};

void waiting_init(struct waiting *waiting, struct twheel *queue);

/* For when no line is left. */
void waiting_destroy(struct waiting *waiting);

/* A delay counts from @now_ns, on CLOCK_MONOTONIC. */
void waiting_apply(struct waiting *waiting, const struct request *request, int64_t now_ns);

/* Hands over the lines that are due, in deadline order, ties in input order. */
void waiting_deliver(struct waiting *waiting, void (*print)(const char *key, const char *text));

#endif
