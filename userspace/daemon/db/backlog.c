// SPDX-License-Identifier: MIT
/* A queue's backlog: applying its settings and serving its blocked consumers, in bounded steps. */
#include "internal.h"

/* How much of a step's budget one queue may use before the next queue is served. */
#define WORK_PER_QUEUE (STEP_WORK / 4)

/* A stalled queue is retried when disk space is freed, but no more often than this. */
#define MIN_STALL_NS (20 * TWHEEL_MSEC)

static bool leads_to(const struct queue *from, const struct queue *to)
{
	while (from && from != to)
		from = from->dead_letter;
	return from;
}

bool queue_configure(struct db *db, struct queue *queue, const struct queue_row *row)
{
	const struct queue_row *old = &queue->row;
	bool deaths = row->purged_below > old->purged_below ||
		      (row->max_attempts && row->max_attempts != old->max_attempts);
	bool timers = row->ttl != old->ttl && queue->counts[ITEM_READY];

	if (row->dead_letter.size && leads_to(queue_get(db, row->dead_letter), queue))
		return false;
	if ((deaths || timers) && queue->messages.count) {
		queue->sweeps.deaths |= deaths;
		queue->sweeps.timers |= timers;
		queue->sweeps.message_cursor = 0;
	}
	/* The new settings may end the stall. */
	if (queue->backlog_state == BACKLOG_STALLED)
		queue_set_backlog_state(db, queue, BACKLOG_PENDING);
	queue_set_row(db, queue, row);
	return true;
}

size_t queue_purge(struct db *db, struct queue *queue)
{
	size_t count = queue->counts[ITEM_DELAYED] + queue_count_ready(queue) +
		       queue->counts[ITEM_LEASED];
	struct queue_row row = queue->row;

	if (queue->messages.count) {
		row.purged_below = store_new_number(db->store);
		queue_configure(db, queue, &row);
	}
	return count;
}

static void start_review(void *db, struct queue *queue)
{
	if (!queue->schedules.count)
		return;
	queue->sweeps.schedules = true;
	queue->sweeps.schedule_cursor = 0;
	queue_note_change(db, queue);
}

void db_review_schedules(struct db *db)
{
	queue_for_each(db, start_review, db);
}

static void read_ahead_for_waiters(struct db *db, const struct queue *queue)
{
	const struct waiter *waiter = TAILQ_FIRST(&queue->waiters);
	int64_t count = 0;

	for (; waiter && count < db->budget; waiter = TAILQ_NEXT(waiter, link))
		count++;
	message_read_ahead(db, queue, count);
}

/*
 * Returns false if some consumers are left waiting for a due message. That happens when the budget
 * runs out, or while a command is being retried, since serving them could make it fail again.
 */
static bool serve_waiters(struct db *db, struct queue *queue)
{
	for (int served = 0; !TAILQ_EMPTY(&queue->waiters) && message_next(db, queue); served++) {
		struct waiter *waiter = TAILQ_FIRST(&queue->waiters);
		uint64_t before = db->work;

		if (db->budget <= 0 || db->retrying)
			return false;
		/* Usually only one message is due, so read ahead only once there is a second. */
		if (served == 1)
			read_ahead_for_waiters(db, queue);
		waiter->serve(waiter);
		db->budget -= db->work - before;
	}
	queue_clear_signal(db, queue);
	return true;
}

void queue_serve_waiters(struct db *db, struct queue *queue)
{
	if (!serve_waiters(db, queue))
		queue_set_backlog_state(db, queue, BACKLOG_PENDING);
}

void queue_serve_all_waiters(struct db *db)
{
	while (!TAILQ_EMPTY(&db->signaled) && db->budget > 0) {
		struct queue *queue = TAILQ_FIRST(&db->signaled);

		queue_clear_signal(db, queue);
		if (!serve_waiters(db, queue))
			queue_signal(db, queue);
	}
}

static void sweep_message(void *context, struct item *message)
{
	unsigned int death_reason = message_death_reason(message);
	struct db *db = context;

	if (message->state == ITEM_DYING)
		return;
	if (death_reason == REASON_PURGED || (death_reason && message->state != ITEM_LEASED))
		message_mark_dying(db, message, death_reason);
	else if (message->state == ITEM_READY && message->queue->sweeps.timers)
		item_touch(db, message);
}

static void sweep_schedule(void *db, struct item *schedule)
{
	schedule_review(db, schedule);
}

/* Visits one bucket of messages or, once those are done, of schedules. */
static void sweep(struct db *db, struct queue *queue)
{
	struct sweeps *sweeps = &queue->sweeps;

	db_spend(db, 1);
	if (sweeps->deaths || sweeps->timers) {
		sweeps->message_cursor = index_scan(&queue->messages, sweeps->message_cursor,
						    sweep_message, db);
		sweeps->deaths = sweeps->deaths && sweeps->message_cursor;
		sweeps->timers = sweeps->timers && sweeps->message_cursor;
	} else {
		sweeps->schedule_cursor = index_scan(&queue->schedules, sweeps->schedule_cursor,
						     sweep_schedule, db);
		sweeps->schedules = sweeps->schedule_cursor;
	}
}

/*
 * Does one unit of the backlog, and returns false if none is left. All dying messages are found
 * before any death is stored, so that dead letters arrive in order.
 */
static bool take_step(struct db *db, struct queue *queue)
{
	struct item *first = message_first_due(db, queue);

	if (db->budget <= 0)
		return true;
	if (first && queue_is_overfull(queue))
		message_mark_dying(db, first, REASON_MAXLEN);
	else if (db->retrying && queue_has_backlog(queue))
		db->budget = 0;
	else if (queue->dying.count && !queue->sweeps.deaths)
		message_store_death(db, heap_first(&queue->dying));
	else if (queue->sweeps.deaths || queue->sweeps.timers || queue->sweeps.schedules)
		sweep(db, queue);
	else
		return false;
	return true;
}

static void catch_up(struct db *db, struct queue *queue)
{
	queue_touch(db, queue);
	/* Consumers come first, so that no message dies of MAXLEN while one of them waits. */
	if (!serve_waiters(db, queue))
		db->budget = MIN(db->budget, 0);
	while (db->budget > 0) {
		if (!take_step(db, queue)) {
			queue->row.purged_below = 0;
			queue_set_backlog_state(db, queue, BACKLOG_NONE);
			return;
		}
	}
	queue_set_backlog_state(db, queue, BACKLOG_PENDING);
}

void queue_catch_up(struct db *db, struct queue *queue)
{
	for (; queue && queue->backlog_state == BACKLOG_PENDING; queue = queue->dead_letter)
		catch_up(db, queue);
}

/*
 * After a failed commit, each queue's steps are committed separately, to find the queue at fault.
 * The budget starts at 1 and doubles. A queue that fails even with a budget of 1 stalls.
 */
static void catch_up_isolated(struct db *db, struct queue *queue)
{
	db->queue_to_stall = queue->isolated_budget == 1 ? queue : NULL;
	db->budget = queue->isolated_budget;
	queue->isolated_budget = queue->isolated_budget < WORK_PER_QUEUE ?
					 2 * queue->isolated_budget :
					 0;
	catch_up(db, queue);
}

void db_catch_up(struct db *db)
{
	struct queue *queue = TAILQ_FIRST(&db->backlogged);
	int64_t left = STEP_WORK;

	db_read_clock(db);
	db->catching_up = true;
	if (queue && queue->isolated_budget) {
		catch_up_isolated(db, queue);
		return;
	}
	for (; left > 0 && queue && !queue->isolated_budget; queue = TAILQ_FIRST(&db->backlogged)) {
		int64_t share = MIN(left, WORK_PER_QUEUE);

		db->budget = share;
		catch_up(db, queue);
		left -= MAX(share - db->budget, 1);
	}
}

void db_retry_stalled(struct db *db)
{
	if (!TAILQ_EMPTY(&db->stalled))
		queue_set_backlog_state(db, TAILQ_FIRST(&db->stalled), BACKLOG_PENDING);
}

void backlog_end_transaction(struct db *db, bool committed)
{
	if (!committed && db->queue_to_stall)
		db->stalled_ns = twheel_now(CLOCK_MONOTONIC);
	if (committed && db->freed_space && !TAILQ_EMPTY(&db->stalled) &&
	    twheel_now(CLOCK_MONOTONIC) - db->stalled_ns > MIN_STALL_NS)
		db_retry_stalled(db);
	db->catching_up = false;
	db->freed_space = false;
	db->queue_to_stall = NULL;
}
