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
	bool cycle;
};

static void flush_timers(struct load *load)
{
	int error = timer_flush(load->db);

	if (error)
		load->timer_error = error;
}

static void install(struct load *load, struct item *item, enum item_state state)
{
	struct db *db = load->db;
	struct twheel_op op;

	item_move(db, item, state);
	item->has_timer = timer_for(item, &op);
	if (item->has_timer)
		buffer_append(&db->timer_ops, &op, sizeof(op));
	if (db->timer_ops.size == TIMERS_PER_CALL * sizeof(op))
		flush_timers(load);
}

static void load_queue(void *context, const struct queue_row *row)
{
	struct load *load = context;
	struct queue *queue = queue_get(load->db, row->name);
	struct policy policy = { row->ttl, row->max_length, row->max_attempts, NULL };

	if (row->dead_letter.size)
		policy.dead_letter = queue_get(load->db, row->dead_letter);
	load->cycle |= !queue_configure(load->db, queue, &policy);
	queue->committed_policy = queue->policy;
	queue->dropped = row->dropped;
	queue->committed_dropped = row->dropped;
}

static void load_message(void *context, const struct message_row *row)
{
	struct load *load = context;
	struct db *db = load->db;
	struct item *message = item_new(queue_get(db, row->queue), ITEM_MESSAGE,
					db_digest(db, row->id));
	/* Only the wall clock spans a restart, but a step of it cannot stretch a lease far. */
	int64_t lease_left = MAX(0, MIN(row->lease_end - db->now, row->lease));

	message->number = row->number;
	message->due = row->due;
	message->ttl = row->ttl;
	message->attempt = row->attempt;
	message->has_body = row->body;
	message->has_receipt = row->lease;
	if (row->lease)
		message->lease_end_ns = add_saturating(db->started_ns, to_ns(lease_left));
	install(load, message, row->lease ? ITEM_LEASED : message_waiting_state(db, message));
}

static void load_key(void *context, const struct key_row *row)
{
	struct load *load = context;
	struct item *key = item_new(NULL, ITEM_KEY, db_digest(load->db, row->name));

	key->number = row->number;
	key->due = row->expires;
	key->has_body = row->body;
	install(load, key, ITEM_DELAYED);
}

/* One that was stored under a clock that ran ahead must not silence its schedule until then. */
static int64_t next_firing(const struct db *db, const struct twheel_cron *cron, int64_t stored)
{
	int64_t next_ns = twheel_cron_next(cron, db->now_ns);

	return MIN(stored, next_ns / TWHEEL_MSEC);
}

static void load_schedule(void *context, const struct schedule_row *row)
{
	struct load *load = context;
	struct db *db = load->db;
	struct item *schedule = item_new(queue_get(db, row->queue), ITEM_SCHEDULE,
					 db_digest(db, row->id));
	char why[256];

	schedule->number = row->number;
	schedule->due = row->next;
	schedule->cron = schedule_parse(row, why, sizeof(why));
	/* Its zone may have left the tz database, which should not stop every queue. */
	if (!schedule->cron)
		report("schedule '%.*s' of queue '%.*s' will not fire: %s", (int)row->id.size,
		       row->id.data, (int)row->queue.size, row->queue.data, why);
	else if (row->next > db->now)
		schedule->due = next_firing(db, schedule->cron, row->next);
	install(load, schedule, ITEM_DELAYED);
}

static bool load_all(struct db *db)
{
	static const struct store_visitor visitor = { load_queue, load_message, load_key,
						      load_schedule };
	struct load load = { .db = db };
	struct digest digest = db_digest(db, slice_of("generated ids"));

	db->id_offset = (uint64_t)(digest.words[0] >> 4 | 0xa0000000) << 32;
	db->started_ns = twheel_now(CLOCK_MONOTONIC);
	db_read_clock(db);
	if (!store_load(db->store, &visitor, &load))
		return false;
	flush_timers(&load);
	if (load.cycle)
		return report("the store is damaged: its dead-letter queues form a cycle");
	if (load.timer_error == -EDQUOT)
		return report("cannot set a timer for everything in the store: %s; %s",
			      twheel_strerror(load.timer_error),
			      "raise it, or start with TWHEEL_BACKEND=process");
	if (load.timer_error)
		return report("cannot set a timer for everything in the store: %s",
			      twheel_strerror(load.timer_error));
	queue_trim_all(db);
	db_commit(db);
	return true;
}

struct db *db_open(const struct store_options *options)
{
	struct db *db = allocate(sizeof(*db));
	int error = twheel_open(&db->timers, TWHEEL_BACKEND_BEST, 0);

	if (error) {
		report("cannot open a timer queue: %s", twheel_strerror(error));
		free(db);
		return NULL;
	}
	index_init(&db->index);
	db->expiry_batch = MAX_EXPIRY_BATCH;
	db->store = store_open(options);
	if (db->store && load_all(db))
		return db;
	db_close(db);
	return NULL;
}

void db_close(struct db *db)
{
	if (db->store)
		store_close(db->store);
	twheel_close(db->timers);
	for (size_t i = 0; i < db->index.bucket_count; i++) {
		for (struct item *item = db->index.buckets[i], *next; item; item = next) {
			next = item->next;
			item_free(item);
		}
	}
	free(db->index.buckets);
	tdestroy(db->queues, queue_free);
	buffer_release(&db->journal);
	buffer_release(&db->timer_ops);
	buffer_release(&db->notices);
	free(db);
}
