// SPDX-License-Identifier: MIT
/* Queues: their names and settings, the clients that wait on them, and their part in a commit. */
#include "internal.h"

#include <search.h>
#include <stdlib.h>

void queue_touch(struct db *db, struct queue *queue)
{
	if (queue->touched)
		return;
	queue->touched = true;
	LIST_INSERT_HEAD(&db->touched, queue, touched_link);
}

struct queue *queue_get(struct db *db, struct slice name)
{
	struct queue **found = tfind(&name, &db->queues, compare_names);
	struct queue *queue;

	if (found)
		return *found;
	queue = allocate(sizeof(*queue) + name.size);
	queue->name = (struct slice){ memcpy(queue + 1, name.data, name.size), name.size };
	queue->row.name = queue->name;
	queue->committed_row = queue->row;
	TAILQ_INIT(&queue->waiters);
	TAILQ_INIT(&queue->watchers);
	if (!tsearch(queue, &db->queues, compare_names))
		out_of_memory();
	db->queue_count++;
	queue_touch(db, queue);
	return queue;
}

void queue_free(void *node)
{
	struct queue *queue = node;

	index_release(&queue->messages);
	index_release(&queue->schedules);
	free(queue->heap.items);
	free(queue->dying.items);
	free(queue);
}

/* Equal rows have equal bytes: they have no padding, and their slices point to queues' names. */
static bool same_row(const struct queue_row *a, const struct queue_row *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static bool needs_row(const struct queue *queue)
{
	return !same_row(&queue->row, &(struct queue_row){ .name = queue->name });
}

bool queue_is_unused(const struct queue *queue)
{
	return !queue->messages.count && !queue->schedules.count && !queue->sources &&
	       !needs_row(queue);
}

size_t queue_count_ready(const struct queue *queue)
{
	return queue->counts[ITEM_READY] + (queue->row.purged_below ? 0 : queue->dying.count);
}

int64_t queue_oldest_age(const struct db *db, const struct queue *queue)
{
	return queue->heap.count ? MAX(0, db->now - heap_first(&queue->heap)->due) : 0;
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

/* Returns false during a sweep, which may yet find that some ready messages are dead. */
bool queue_is_overfull(const struct queue *queue)
{
	return queue->row.max_length &&
	       (int64_t)queue->counts[ITEM_READY] > queue->row.max_length && !queue->sweeps.deaths;
}

void queue_signal(struct db *db, struct queue *queue)
{
	if (queue->signaled || TAILQ_EMPTY(&queue->waiters))
		return;
	queue->signaled = true;
	TAILQ_INSERT_TAIL(&db->signaled, queue, signaled_link);
}

void queue_clear_signal(struct db *db, struct queue *queue)
{
	if (queue->signaled)
		TAILQ_REMOVE(&db->signaled, queue, signaled_link);
	queue->signaled = false;
}

static void serve_watchers(struct waiters *watchers)
{
	while (!TAILQ_EMPTY(watchers))
		TAILQ_FIRST(watchers)->serve(TAILQ_FIRST(watchers));
}

/* A queue's backlog also delays commands on every queue that its dead letters can reach. */
static void count_backlogs(struct queue *queue, ssize_t change)
{
	for (; queue && change; queue = queue->dead_letter) {
		queue->backlogs += change;
		if (!queue->backlogs)
			serve_watchers(&queue->watchers);
	}
}

static struct queues *list_of(struct db *db, enum backlog_state backlog_state)
{
	return backlog_state == BACKLOG_PENDING ? &db->backlogged : &db->stalled;
}

/* For round-robin, the queue goes to the end of its list even if its state stays the same. */
void queue_set_backlog_state(struct db *db, struct queue *queue, enum backlog_state backlog_state)
{
	if (queue->backlog_state != BACKLOG_NONE)
		TAILQ_REMOVE(list_of(db, queue->backlog_state), queue, backlog_link);
	if (backlog_state != BACKLOG_NONE)
		TAILQ_INSERT_TAIL(list_of(db, backlog_state), queue, backlog_link);
	count_backlogs(queue, (backlog_state == BACKLOG_PENDING) -
				      (queue->backlog_state == BACKLOG_PENDING));
	queue->backlog_state = backlog_state;
	if (TAILQ_EMPTY(&db->backlogged))
		serve_watchers(&db->watchers);
}

bool queue_has_backlog(const struct queue *queue)
{
	return queue->dying.count || queue->row.purged_below || queue->sweeps.deaths ||
	       queue->sweeps.timers || queue->sweeps.schedules;
}

/* Any change to a queue may have made a message available, or begun a backlog. */
void queue_note_change(struct db *db, struct queue *queue)
{
	queue_touch(db, queue);
	queue_signal(db, queue);
	if ((queue->backlog_state == BACKLOG_NONE && queue_has_backlog(queue)) ||
	    (queue->backlog_state != BACKLOG_PENDING && queue_is_overfull(queue)))
		queue_set_backlog_state(db, queue, BACKLOG_PENDING);
}

static void set_dead_letter(struct db *db, struct queue *queue, struct queue *target)
{
	struct queue *old = queue->dead_letter;

	if (old == target)
		return;
	if (target) {
		target->sources++;
		queue_touch(db, target);
		count_backlogs(target, queue->backlogs);
	}
	if (old) {
		old->sources--;
		queue_touch(db, old);
		count_backlogs(old, -queue->backlogs);
	}
	queue->dead_letter = target;
}

void queue_set_row(struct db *db, struct queue *queue, const struct queue_row *row)
{
	set_dead_letter(db, queue, row->dead_letter.size ? queue_get(db, row->dead_letter) : NULL);
	queue->row = *row;
	queue->row.name = queue->name;
	queue->row.dead_letter = queue->dead_letter ? queue->dead_letter->name : (struct slice){};
	queue_note_change(db, queue);
}

void queue_reset_dropped(struct db *db, struct queue *queue)
{
	queue->row.dropped = 0;
	queue_touch(db, queue);
}

void queue_wait(struct db *db, struct queue *queue, struct waiter *waiter)
{
	if (TAILQ_EMPTY(&queue->waiters))
		LIST_INSERT_HEAD(&db->with_waiters, queue, with_waiters_link);
	waiter->queue = queue;
	TAILQ_INSERT_TAIL(&queue->waiters, waiter, link);
}

void queue_stop_waiting(struct db *db, struct waiter *waiter)
{
	if (!waiter->queue)
		return;
	TAILQ_REMOVE(&waiter->queue->waiters, waiter, link);
	if (TAILQ_EMPTY(&waiter->queue->waiters))
		LIST_REMOVE(waiter->queue, with_waiters_link);
	queue_touch(db, waiter->queue);
	waiter->queue = NULL;
}

void queue_watch(struct db *db, struct queue *queue, struct waiter *watcher)
{
	watcher->queue = queue;
	TAILQ_INSERT_TAIL(queue ? &queue->watchers : &db->watchers, watcher, link);
}

void queue_stop_watching(struct db *db, struct waiter *watcher)
{
	TAILQ_REMOVE(watcher->queue ? &watcher->queue->watchers : &db->watchers, watcher, link);
}

void queue_clear_all_signals(struct db *db)
{
	while (!TAILQ_EMPTY(&db->signaled))
		queue_clear_signal(db, TAILQ_FIRST(&db->signaled));
}

void queue_store_changes(struct db *db)
{
	struct queue *queue;

	LIST_FOREACH(queue, &db->touched, touched_link) {
		if (same_row(&queue->row, &queue->committed_row))
			continue;
		if (needs_row(queue))
			db->rows->put_queue(db->store, &queue->row);
		else
			db->rows->delete_queue(db->store, queue->name);
	}
}

static void restore_all(struct db *db)
{
	struct queue *queue;

	/* Unlink changed dead-letter queues first, since old and new links could form a cycle. */
	LIST_FOREACH(queue, &db->touched, touched_link)
		if (slice_compare(queue->row.dead_letter, queue->committed_row.dead_letter))
			set_dead_letter(db, queue, NULL);
	LIST_FOREACH(queue, &db->touched, touched_link) {
		queue->sweeps = queue->committed_sweeps;
		/* Any queue in a failed step may be at fault. See catch_up_isolated(). */
		if (db->catching_up)
			queue->isolated_budget = 1;
		queue_set_row(db, queue, &queue->committed_row);
	}
	if (db->queue_to_stall)
		queue_set_backlog_state(db, db->queue_to_stall, BACKLOG_STALLED);
}

static void delete_queue(struct db *db, struct queue *queue)
{
	queue_clear_signal(db, queue);
	queue_set_backlog_state(db, queue, BACKLOG_NONE);
	db->shards[queue->shard].queue_count -= !!queue->shard;
	tdelete(queue, &db->queues, compare_names);
	db->queue_count--;
	queue_free(queue);
}

void queue_end_transaction(struct db *db, bool committed)
{
	if (!committed)
		restore_all(db);
	while (!LIST_EMPTY(&db->touched)) {
		struct queue *queue = LIST_FIRST(&db->touched);

		LIST_REMOVE(queue, touched_link);
		queue->touched = false;
		queue->committed_row = queue->row;
		queue->committed_sweeps = queue->sweeps;
		if (queue_is_unused(queue) && TAILQ_EMPTY(&queue->waiters))
			delete_queue(db, queue);
	}
}
