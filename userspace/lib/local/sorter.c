// SPDX-License-Identifier: MIT
#include "sorter.h"

void twheel_sorter_init(struct sorter *sorter)
{
	INIT_LIST_HEAD(&sorter->latest);
	INIT_LIST_HEAD(&sorter->unsorted);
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

/* Merges the carry with the run of its rank or, if that is empty, leaves it there. */
static void carry_on(struct sorter *sorter, int *budget)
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
			carry_on(sorter, budget);
		} else if (extends_run(&sorter->latest, sorter->unsorted.next)) {
			move_first(&sorter->unsorted, &sorter->latest);
			--*budget;
		} else {
			list_splice_tail_init(&sorter->latest, &sorter->carry);
			sorter->rank = 0;
		}
	}
	return true;
}
