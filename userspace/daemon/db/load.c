// SPDX-License-Identifier: MIT
/* Rebuilding memory and the timers from the store, in one pass. */
#include "internal.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#define TIMERS_PER_CALL 1024

struct load {
	struct db *db;
	int timer_error;
	bool cycle, clock_went_back;
};

static void install(struct load *load, struct item *item, enum item_state state)
{
	item_move(load->db, item, state);
	timer_update(load->db, item);
	if (load->db->item_count % TIMERS_PER_CALL == 0)
		load->timer_error = timer_flush(load->db) ?: load->timer_error;
}

static void load_queue(void *context, const struct queue_row *row)
{
	struct load *load = context;
	struct queue *queue = queue_get(load->db, row->name);

	load->cycle |= !queue_configure(load->db, queue, row);
	queue->committed_row = queue->row;
}

static bool may_have_been_delivered(const struct db *db, const struct message_row *row)
{
	/* Dying and being redriven both reset the attempts, and make a message due at once. */
	if (!row->attempt && row->history == HISTORY_UNKNOWN)
		return row->reason || row->due <= db->now;
	return row->attempt || row->history == HISTORY_DELIVERED;
}

static void load_message(void *context, const struct message_row *row)
{
	struct load *load = context;
	struct db *db = load->db;
	struct item *message = item_new(NULL, queue_get(db, row->queue), ITEM_MESSAGE,
					db_digest(db, row->id));
	/* Only the wall clock spans a restart. It may have been set back, so cap the time left. */
	int64_t lease_left = MAX(0, MIN(row->lease_end - db->now, row->lease));
	bool leased = row->lease && row->lease_end;

	message->number = row->number;
	message->due = row->due;
	message->ttl = row->ttl;
	message->attempt = row->attempt;
	message->was_delivered = may_have_been_delivered(db, row);
	item_set_size(message, row->id, row->payload);
	message->is_duplicate = row->reason &&
				index_find(&message->queue->messages, &message->digest, -1);
	message->has_receipt = row->lease;
	if (message->has_receipt)
		receipt_load(db, row);
	if (leased)
		message->lease_end_ns = add_saturating(db->started_ns, to_ns(lease_left));
	/* The daemon may have stopped before a sweep had found this message. */
	if (message_death_reason(message) == REASON_PURGED ||
	    (message_death_reason(message) && !leased))
		message->queue->sweeps.deaths = true;
	install(load, message, leased ? ITEM_LEASED : message_waiting_state(db, message));
}

static void load_key(void *context, const struct key_row *row)
{
	struct load *load = context;
	struct item *key = item_new(NULL, NULL, ITEM_KEY, db_digest(load->db, row->name));

	key->number = row->number;
	key->due = row->expires;
	item_set_size(key, row->name, row->value);
	install(load, key, ITEM_DELAYED);
}

static void load_schedule(void *context, const struct schedule_row *row)
{
	struct load *load = context;
	struct db *db = load->db;
	struct item *schedule = item_new(NULL, queue_get(db, row->queue), ITEM_SCHEDULE,
					 db_digest(db, row->id));

	schedule->number = row->number;
	item_set_size(schedule, row->id, row->payload);
	schedule->cron = schedule_parse_stored(row);
	schedule->due = schedule->cron ? schedule_replan(db, schedule->cron, row) : row->next;
	/* If the next firing has moved, a sweep will store that. */
	schedule->queue->sweeps.schedules |= schedule->due != row->next;
	load->clock_went_back |= row->planned > db->now;
	install(load, schedule, ITEM_DELAYED);
}

static bool load_all(struct db *db)
{
	struct load load = { .db = db };
	struct store_visitor visitor = { &load, load_queue, load_message, load_key, load_schedule };

	db->rows = db->store->engine->rows;
	db->started_ns = twheel_now(CLOCK_MONOTONIC);
	db_read_clock(db);
	db->clock_offset_ns = db->now_ns - db->started_ns;
	if (!db->store->engine->load(db->store, &visitor))
		return false;
	load.timer_error = timer_flush(db) ?: load.timer_error;
	if (load.cycle)
		return report("the store is damaged: its dead-letter queues form a cycle");
	if (load.timer_error == -EDQUOT)
		return report(
			"cannot set a timer for everything in the store: %s; raise it, or start with TWHEEL_BACKEND=process",
			twheel_strerror(load.timer_error));
	if (load.timer_error)
		return report("cannot set a timer for everything in the store: %s",
			      twheel_strerror(load.timer_error));
	if (load.clock_went_back)
		report("the clock was set back since the last run: schedules resume from the present");
	db_commit(db);
	return true;
}

struct db *db_open(const struct store_options *options)
{
	struct db *db = allocate(sizeof(*db));

	TAILQ_INIT(&db->signaled);
	TAILQ_INIT(&db->backlogged);
	TAILQ_INIT(&db->stalled);
	TAILQ_INIT(&db->watchers);
	db->expiry_batch = STEP_WORK;
	db->budget = STEP_WORK;
	if (timer_open(db))
		db->store = store_open(options);
	if (db->store && (load_all(db) || db->store->lost))
		return db;
	db_close(db);
	return NULL;
}

void db_close(struct db *db)
{
	if (db->store)
		db->store->engine->close(db->store);
	timer_close(db);
	index_release(&db->keys);
	tdestroy(db->queues, queue_free);
	totals_release(db);
	buffer_release(&db->loaded_receipts);
	buffer_release(&db->journal);
	buffer_release(&db->new_crons);
	buffer_release(&db->old_crons);
	buffer_release(&db->notices);
	free(db);
}
