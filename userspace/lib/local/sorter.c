// SPDX-License-Identifier: MIT
#include "sorter.h"

/* A radix sort of this many timeouts stays in the cache. For very few it does not pay. */
#define MAX_PRESORT 1024
#define MIN_PRESORT 16

#define DIGIT_BITS 6
#define DIGITS 3
#define BUCKETS (1U << DIGIT_BITS)

void twheel_sorter_init(struct sorter *sorter)
{
	INIT_LIST_HEAD(&sorter->latest);
	INIT_LIST_HEAD(&sorter->unsorted);
	INIT_LIST_HEAD(&sorter->presorted);
	INIT_LIST_HEAD(&sorter->carry);
	INIT_LIST_HEAD(&sorter->merged);
	for (size_t i = 0; i < sizeof(sorter->runs) / sizeof(*sorter->runs); i++)
		INIT_LIST_HEAD(&sorter->runs[i]);
	sorter->ranks = 0;
}

static void move_first(struct list_head *from, struct list_head *to)
{
	struct list_head *node = from->next;

	prefetchw(node->next);
	__list_del(from, node->next);
	twheel_list_append(to, node);
}

/* One pass of a radix sort, on the digit at @shift of each deadline's distance from @low. */
static void sort_by_digit(struct list_head *list, int64_t low, int shift)
{
	struct list_head buckets[BUCKETS];

	for (unsigned int i = 0; i < BUCKETS; i++)
		INIT_LIST_HEAD(&buckets[i]);
	for (struct list_head *node = list->next, *next; node != list; node = next) {
		u64 distance = (u64)timeout_of(node)->deadline - low;

		next = node->next;
		twheel_list_append(&buckets[(distance >> shift) % BUCKETS], node);
	}
	INIT_LIST_HEAD(list);
	for (unsigned int i = 0; i < BUCKETS; i++)
		list_splice_tail_init(&buckets[i], list);
}

/* Merging mispredicts a branch at every other step, so the leading digits are sorted by radix. */
static void presort(struct sorter *sorter, int *budget)
{
	int64_t low = INT64_MAX, high = INT64_MIN;
	int count, bits;

	for (count = 0; count < min(*budget, MAX_PRESORT) && !list_empty(&sorter->unsorted);
	     count++) {
		int64_t deadline = timeout_of(sorter->unsorted.next)->deadline;

		low = min(low, deadline);
		high = max(high, deadline);
		move_first(&sorter->unsorted, &sorter->presorted);
	}
	*budget -= count;
	bits = count >= MIN_PRESORT ? fls64((u64)high - low) : 0;
	for (int shift = max(bits - DIGITS * DIGIT_BITS, 0); shift < bits; shift += DIGIT_BITS)
		sort_by_digit(&sorter->presorted, low, shift);
}

/* Merges the carry with the run of its rank or, if that is empty, leaves it there. */
static void merge_carry(struct sorter *sorter, int *budget)
{
	struct list_head *run = &sorter->runs[sorter->rank], *carry = &sorter->carry;

	if (list_empty(run) && list_empty(&sorter->merged)) {
		list_splice_tail_init(carry, run);
		sorter->ranks |= 1ULL << sorter->rank;
		return;
	}
	while (!list_empty(run) && !list_empty(carry)) {
		if (--*budget < 0)
			return;
		move_first(is_before(run->next, carry->next) ? run : carry, &sorter->merged);
	}
	list_splice_tail_init(run, &sorter->merged);
	list_splice_tail_init(carry, &sorter->merged);
	list_splice_tail_init(&sorter->merged, carry);
	sorter->rank++;
}

/* Takes one from @budget for each timeout that it moves. Returns whether all is sorted. */
bool twheel_sorter_sort(struct sorter *sorter, int *budget)
{
	while (!sorter_is_sorted(sorter)) {
		if (*budget <= 0)
			return false;
		if (!list_empty(&sorter->carry) || !list_empty(&sorter->merged)) {
			merge_carry(sorter, budget);
		} else if (list_empty(&sorter->presorted)) {
			presort(sorter, budget);
		} else if (extends_run(&sorter->latest, sorter->presorted.next)) {
			move_first(&sorter->presorted, &sorter->latest);
			--*budget;
		} else {
			list_splice_tail_init(&sorter->latest, &sorter->carry);
			sorter->rank = 0;
		}
	}
	return true;
}
