/* SPDX-License-Identifier: MIT */
/*
 * Puts timeouts in order, by a natural merge sort that can stop after any step. Each timeout is on
 * some list throughout, so unlinking one is safe at any time. Input that is in order already costs
 * one comparison each; any other input costs O(log n) each, amortised.
 */
#ifndef TWHEEL_SORTER_H
#define TWHEEL_SORTER_H

#include "core/wheel.h"

/* What a struct twheel_timeout holds. */
struct timeout {
	struct list_head node; /* next is NULL while it is idle */
	int64_t deadline;
	u64 sequence; /* twice the number that breaks ties */
};

/* The low bit of a timeout's @sequence, set once it has left the wheel. */
#define IN_SORTER 1

/**
 * struct sorter - sorted runs, and the timeouts that have yet to join them
 * @latest: the run that is being collected
 * @unsorted: arrivals that have not been compared with @latest, or that belong before its end
 * @presorted: taken from @unsorted and put nearly in order, so that it makes long runs
 * @ranks: a bit for each of @runs that may hold something
 * @rank: the index in @runs that @carry has reached
 * @carry: a finished run, on its way up through @runs as in a binary counter
 * @merged: the start of the merge of @carry and @runs[@rank]
 * @runs: each is empty, or is the merge of up to 2^index collected runs
 */
struct sorter {
	struct list_head latest;
	struct list_head unsorted;
	struct list_head presorted;
	u64 ranks;
	unsigned int rank;
	struct list_head carry;
	struct list_head merged;
	struct list_head runs[64];
};

void twheel_sorter_init(struct sorter *sorter);
bool twheel_sorter_sort(struct sorter *sorter, int *budget);

static inline struct timeout *timeout_of(struct list_head *node)
{
	return list_entry(node, struct timeout, node);
}

static inline bool is_before(struct list_head *a, struct list_head *b)
{
	const struct timeout *first = timeout_of(a), *second = timeout_of(b);

	return first->deadline < second->deadline ||
	       (first->deadline == second->deadline && first->sequence < second->sequence);
}

static inline bool extends_run(struct list_head *run, struct list_head *node)
{
	return list_empty(run) || is_before(run->prev, node);
}

static inline void sorter_add(struct sorter *sorter, struct list_head *node)
{
	bool in_order = list_empty(&sorter->unsorted) && extends_run(&sorter->latest, node);

	timeout_of(node)->sequence |= IN_SORTER;
	twheel_list_append(in_order ? &sorter->latest : &sorter->unsorted, node);
}

static inline bool sorter_is_sorted(const struct sorter *sorter)
{
	return list_empty(&sorter->unsorted) && list_empty(&sorter->presorted) &&
	       list_empty(&sorter->carry) && list_empty(&sorter->merged);
}

/* The earliest timeout of a sorter that is sorted, or NULL. */
static inline struct timeout *sorter_first(struct sorter *sorter)
{
	struct list_head *first = list_empty(&sorter->latest) ? NULL : sorter->latest.next;

	for (u64 left = sorter->ranks; left; left &= left - 1) {
		unsigned int rank = __builtin_ctzll(left);
		struct list_head *run = &sorter->runs[rank];

		if (list_empty(run))
			sorter->ranks &= ~(1ULL << rank);
		else if (!first || is_before(run->next, first))
			first = run->next;
	}
	return first ? timeout_of(first) : NULL;
}

#endif
