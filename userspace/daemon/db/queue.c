// SPDX-License-Identifier: MIT
/* Queues: their names, policies and waiting consumers. */
#include "internal.h"

#include <search.h>
#include <stdlib.h>

static int compare_names(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* Has the end of the transaction store, restore or forget the queue. */
static void use(struct db *db, struct queue *queue)
{
	if (queue->used)
		return;
	queue->used = true;
	LIST_INSERT_HEAD(&db->used, queue, used_link);
}

struct queue *queue_get(struct db *db, struct slice name)
{
	struct queue **found = tfind(&name, &db->queues, compare_names);
	struct queue *queue;

	if (found)
		return *found;
	queue = allocate(sizeof(*queue) + name.size);
	queue->name = (struct slice){ memcpy(queue + 1, name.data, name.size), name.size };
	TAILQ_INIT(&queue->waiters);
	if (!tsearch(queue, &db->queues, compare_names))
		out_of_memory();
	db->queue_count++;
	use(db, queue);
	return queue;
}

void queue_free(void *queue)
{
	free(((struct queue *)queue)->heap.items);
	free(queue);
}

static bool same_policy(const struct policy *a, const struct policy *b)
{
	return a->ttl == b->ttl && a->max_length == b->max_length &&
	       a->max_attempts == b->max_attempts && a->dead_letter == b->dead_letter;
}

static bool needs_row(const struct queue *queue)
{
	return queue->dropped || !same_policy(&queue->policy, &(struct policy){});
}

bool queue_is_blank(const struct queue *queue)
{
	return !queue->heap.count && !queue->leased && !queue->schedules && !queue->sources &&
	       !needs_row(queue);
}

struct walk {
	void (*visit)(void *context, struct queue *queue);
	void *context;
};

static void visit_node(const void *node, VISIT when, void *context)
{
	const struct walk *walk = context;

	if (when == postorder || when == leaf)
		walk->visit(walk->context, *(struct queue *const *)node);
}

void queue_for_each(struct db *db, void (*visit)(void *context, struct queue *queue), void *context)
{
	twalk_r(db->queues, visit_node, &(struct walk){ visit, context });
}

bool queue_is_overfull(const struct queue *queue)
{
	return queue->policy.max_length && (int64_t)queue->ready > queue->policy.max_length;
}

void queue_note_change(struct db *db, struct queue *queue)
{
	use(db, queue);
	if (!queue->stirred && !TAILQ_EMPTY(&queue->waiters)) {
		queue->stirred = true;
		LIST_INSERT_HEAD(&db->stirred, queue, stirred_link);
	}
	if (!queue->overfull && queue_is_overfull(queue)) {
		queue->overfull = true;
		LIST_INSERT_HEAD(&db->overfull, queue, overfull_link);
	}
}

void queue_unstir(struct queue *queue)
{
	if (queue->stirred)
		LIST_REMOVE(queue, stirred_link);
	queue->stirred = false;
}

void queue_unmark_overfull(struct queue *queue)
{
	if (queue->overfull)
		LIST_REMOVE(queue, overfull_link);
	queue->overfull = false;
}

void queue_set_policy(struct db *db, struct queue *queue, const struct policy *policy)
{
	if (queue->policy.dead_letter) {
		queue->policy.dead_letter->sources--;
		use(db, queue->policy.dead_letter);
	}
	if (policy->dead_letter) {
		policy->dead_letter->sources++;
		use(db, policy->dead_letter);
	}
	queue->policy = *policy;
	queue_note_change(db, queue);
}

void queue_reset_dropped(struct db *db, struct queue *queue)
{
	queue->dropped = 0;
	use(db, queue);
}

void queue_wait(struct queue *queue, struct waiter *waiter)
{
	waiter->queue = queue;
	TAILQ_INSERT_TAIL(&queue->waiters, waiter, link);
}

void queue_stop_waiting(struct db *db, struct waiter *waiter)
{
	if (!waiter->queue)
		return;
	TAILQ_REMOVE(&waiter->queue->waiters, waiter, link);
	use(db, waiter->queue);
	waiter->queue = NULL;
}

void queue_unstir_all(struct db *db)
{
	while (!LIST_EMPTY(&db->stirred))
		queue_unstir(LIST_FIRST(&db->stirred));
}

static void store_queue(struct db *db, const struct queue *queue)
{
	const struct policy *policy = &queue->policy;
	struct queue_row row = {
		.name = queue->name,
		.ttl = policy->ttl,
		.max_length = policy->max_length,
		.max_attempts = policy->max_attempts,
		.dropped = queue->dropped,
	};

	if (policy->dead_letter)
		row.dead_letter = policy->dead_letter->name;
	if (needs_row(queue))
		store_put_queue(db->store, &row);
	else
		store_delete_queue(db->store, queue->name);
}

void queue_store_changes(struct db *db)
{
	struct queue *queue;

	LIST_FOREACH(queue, &db->used, used_link)
		if (queue->dropped != queue->committed_dropped ||
		    !same_policy(&queue->policy, &queue->committed_policy))
			store_queue(db, queue);
}

void queue_end_transaction(struct db *db, bool committed)
{
	struct queue *queue, *next;

	LIST_FOREACH(queue, &db->used, used_link) {
		if (committed) {
			queue->committed_policy = queue->policy;
			queue->committed_dropped = queue->dropped;
		} else {
			queue_set_policy(db, queue, &queue->committed_policy);
			queue->dropped = queue->committed_dropped;
		}
	}
	for (queue = LIST_FIRST(&db->used); queue; queue = next) {
		next = LIST_NEXT(queue, used_link);
		queue->used = false;
		queue_unmark_overfull(queue);
		if (!queue_is_blank(queue) || !TAILQ_EMPTY(&queue->waiters))
			continue;
		queue_unstir(queue);
		tdelete(queue, &db->queues, compare_names);
		db->queue_count--;
		queue_free(queue);
	}
	LIST_INIT(&db->used);
}
