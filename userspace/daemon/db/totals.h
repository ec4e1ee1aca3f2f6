/* SPDX-License-Identifier: MIT */
/* What has happened in each queue since the start, for monitoring. It outlasts the queue. */
#ifndef TWHEELD_TOTALS_H
#define TWHEELD_TOTALS_H

#include "../store/store.h"

/* Queues after that many are counted together, under the empty name. */
#define MAX_TOTALS 1000

enum total {
	TOTAL_ADDED,
	TOTAL_DELIVERED,
	TOTAL_FINISHED,
	TOTAL_RETURNED,
	TOTAL_REDRIVEN,
	TOTAL_DIED, /* the first of one for each reason */
	TOTAL_COUNT = TOTAL_DIED + REASON_COUNT - 1,
};

#define LATENESS_BUCKETS 10

/* The upper bounds of the histogram's buckets. */
extern const struct lateness_bound {
	double seconds;
	const char *label;
} lateness_bounds[LATENESS_BUCKETS];

struct totals {
	struct slice name; /* first, as in a queue */
	struct totals *next;
	uint64_t counts[TOTAL_COUNT];
	uint64_t late[LATENESS_BUCKETS]; /* first deliveries that were no later than each bound */
	double lateness_sum;
};

#endif
