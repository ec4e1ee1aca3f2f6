// SPDX-License-Identifier: MIT
/* Cron schedules, each of which adds a message when it fires. */
#include "internal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct twheel_cron *schedule_parse(const struct schedule_row *row, char *why, size_t why_size)
{
	char *expression = slice_to_string(row->expression);
	char *zone = slice_to_string(row->zone);
	struct twheel_cron *cron = NULL;
	int error = -EINVAL;

	if (expression && zone)
		error = twheel_cron_parse(&cron, expression, *zone ? zone : NULL, why, why_size);
	else
		snprintf(why, why_size, "the expression or zone holds a NUL byte");
	if (error && error != -EINVAL)
		snprintf(why, why_size, "%s", twheel_strerror(error));
	free(expression);
	free(zone);
	return error ? NULL : cron;
}

static void remove_schedule(struct db *db, struct item *schedule)
{
	store_delete_schedule(db->store, schedule->number);
	item_set_state(db, schedule, ITEM_GONE);
}

bool schedule_cancel(struct db *db, struct queue *queue, struct slice id)
{
	struct item *schedule = db_find(db, queue, ITEM_SCHEDULE, id);

	if (schedule)
		remove_schedule(db, schedule);
	return schedule;
}

bool schedule_add(struct db *db, struct queue *queue, struct schedule_row *row, char *why,
		  size_t why_size)
{
	struct twheel_cron *cron = schedule_parse(row, why, why_size);
	struct item *schedule;
	int64_t next_ns;

	if (!cron)
		return false;
	next_ns = twheel_cron_next(cron, db->now_ns);
	if (next_ns == TWHEEL_NEVER) {
		snprintf(why, why_size, "it would never fire");
		twheel_cron_free(cron);
		return false;
	}
	/* A program that sets its schedules whenever it starts must not wipe out a firing. */
	schedule = db_find(db, queue, ITEM_SCHEDULE, row->id);
	if (schedule && schedule->cron && schedule->due <= db->now)
		schedule_timer_expired(db, schedule);
	schedule_cancel(db, queue, row->id);

	row->number = store_new_number(db->store);
	row->queue = queue->name;
	row->next = next_ns / TWHEEL_MSEC;
	store_add_schedule(db->store, row);
	schedule = item_new(queue, ITEM_SCHEDULE, db_digest(db, row->id));
	schedule->number = row->number;
	schedule->due = row->next;
	schedule->cron = cron;
	item_set_state(db, schedule, ITEM_DELAYED);
	return true;
}

/* The last firing that is not after now. Bisects, since years of them may have been missed. */
static int64_t last_firing(const struct db *db, const struct item *schedule)
{
	int64_t last = schedule->due, bound = db->now;

	/* The first probe settles the usual case, in which none was missed. */
	for (int64_t probe = last; last < bound; probe = last + (bound - last) / 2) {
		int64_t next_ns = twheel_cron_next(schedule->cron, to_ns(probe));

		if (next_ns <= db->now_ns)
			last = next_ns / TWHEEL_MSEC;
		else
			bound = probe;
	}
	return last;
}

static void add_message(struct db *db, const struct item *schedule)
{
	struct new_message message = { .due = last_firing(db, schedule) };
	struct buffer copy = {};
	struct schedule_row row;
	char suffix[32];

	store_read_schedule(db->store, schedule->number, &row);
	snprintf(suffix, sizeof(suffix), ":%lld", (long long)message.due);
	buffer_append(&copy, row.id.data, row.id.size);
	buffer_append(&copy, suffix, strlen(suffix));
	message.id = buffer_slice(&copy);
	message.payload = row.payload;
	message_add(db, schedule->queue, &message);
	buffer_release(&copy);
}

/* Counting from now folds the firings that were missed into this one. */
void schedule_timer_expired(struct db *db, struct item *schedule)
{
	int64_t next_ns = twheel_cron_next(schedule->cron, MAX(db->now_ns, to_ns(schedule->due)));

	add_message(db, schedule);
	if (next_ns == TWHEEL_NEVER) {
		remove_schedule(db, schedule);
		return;
	}
	item_touch(db, schedule);
	schedule->due = next_ns / TWHEEL_MSEC;
	store_advance_schedule(db->store, &(struct schedule_row){ .number = schedule->number,
								  .next = schedule->due });
}
