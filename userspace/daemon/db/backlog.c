// SPDX-License-Identifier: MIT
/* Work that a queue owes: to its policy, and to its waiting consumers. */
#include "internal.h"

static bool leads_to(const struct queue *from, const struct queue *to)
{
	while (from && from != to)
		from = from->policy.dead_letter;
	return from;
}

bool queue_configure(struct db *db, struct queue *queue, const struct policy *policy)
{
	bool limits_attempts = policy->max_attempts &&
			       policy->max_attempts != queue->policy.max_attempts;

	if (leads_to(policy->dead_letter, queue))
		return false;
	if (policy->ttl != queue->policy.ttl)
		for (size_t i = 0; i < queue->heap.count; i++)
			if (queue->heap.items[i]->state == ITEM_READY)
				item_touch(db, queue->heap.items[i]);
	queue_set_policy(db, queue, policy);
	if (limits_attempts)
		message_kill_all_out_of_attempts(db, queue);
	return true;
}

void queue_serve_waiters(struct db *db, struct queue *queue)
{
	while (!TAILQ_EMPTY(&queue->waiters) && message_next(db, queue)) {
		struct waiter *waiter = TAILQ_FIRST(&queue->waiters);

		waiter->serve(waiter);
	}
	queue_unstir(queue);
}

void queue_serve_all_waiters(struct db *db)
{
	while (!LIST_EMPTY(&db->stirred))
		queue_serve_waiters(db, LIST_FIRST(&db->stirred));
}

void queue_trim_all(struct db *db)
{
	while (!LIST_EMPTY(&db->overfull)) {
		struct queue *queue = LIST_FIRST(&db->overfull);

		/* No message dies for lack of room while a consumer waits for it. */
		queue_serve_waiters(db, queue);
		while (message_next(db, queue) && queue_is_overfull(queue))
			message_kill(db, heap_first(&queue->heap), REASON_MAXLEN);
		queue_unmark_overfull(queue);
	}
}
