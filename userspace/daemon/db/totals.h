/* SPDX-License-Identifier: MIT */
/* Counters of what has happened in each queue since the start. They outlive the queue. */
#ifndef TWHEELD_TOTALS_H
#define TWHEELD_TOTALS_H

#include "../store/store.h"

/* Queues beyond this many are counted together, under the empty name. */
#define MAX_TOTALS 1000

enum total {
	TOTAL_ADDED,
	TOTAL_DELIVERED,
	TOTAL_FINISHED,
	TOTAL_RETURNED,
	TOTAL_REDRIVEN,
	TOTAL_DIED, /* there is one counter for each reason, starting here */
	TOTAL_COUNT = TOTAL_DIED + REASON_COUNT - 1,
};

#define LATENESS_BUCKETS 10

/* The upper bounds of the histogram's buckets. */
extern const struct lateness_bound {
	double seconds;
	const char *label;
} lateness_bounds[LATENESS_BUCKETS];

struct totals {
	struct slice name; /* comes first, for compare_names() */
	struct totals *next;
	uint64_t counts[TOTAL_COUNT];
	uint64_t late[LATENESS_BUCKETS]; /* first deliveries within each bound */
	double lateness_sum;
};

#endif
