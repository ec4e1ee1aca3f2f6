// SPDX-License-Identifier: MIT
/* Cron schedules, each of which adds a message when it fires. */
#include "internal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../lib/cron/history.h"

/* No time zone has ever changed its offset by more than this. */
#define MAX_ZONE_SHIFT (26 * 3600000LL)

/* The units of work that a parse counts for, since it reads the time zone's file. */
#define PARSE_WORK 16

/* Each range is two numbers, each of which has up to 13 digits and a space. */
#define HISTORY_TEXT_SIZE (CRON_RANGES * 2 * 14 + 1)

static struct twheel_cron *parse(const struct schedule_row *row, char *why, size_t why_size)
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

struct twheel_cron *schedule_parse_stored(const struct schedule_row *row)
{
	char why[256];
	struct twheel_cron *cron = parse(row, why, sizeof(why));

	/* Its zone may have left the tz database, which should not stop every queue. */
	if (!cron)
		report_often("schedule '%.*s' of queue '%.*s' will not fire: %s",
			     excerpt_size(row->id), row->id.data, excerpt_size(row->queue),
			     row->queue.data, why);
	return cron;
}

static int64_t firing_after(const struct twheel_cron *cron, int64_t instant)
{
	return twheel_cron_next(cron, to_ns(instant)) / TWHEEL_MSEC;
}

static bool is_never(int64_t firing)
{
	return firing == TWHEEL_NEVER / TWHEEL_MSEC;
}

/* Returns the last firing from @first to @bound. It bisects, as years may have been missed. */
static int64_t last_firing(const struct twheel_cron *cron, int64_t first, int64_t bound)
{
	int64_t last = first, end = bound;

	/* The first probe settles the usual case, in which none was missed. */
	for (int64_t probe = last; last < bound; probe = last + (bound - last) / 2) {
		int64_t next = firing_after(cron, probe);

		if (next <= end)
			last = next;
		else
			bound = probe;
	}
	return last;
}

/* Returns the firing nearest to @instant, which may have been a firing under older zone rules. */
static int64_t nearest_firing(const struct twheel_cron *cron, int64_t instant)
{
	int64_t after = firing_after(cron, instant - 1);
	int64_t before = firing_after(cron, instant - MIN(after - instant, MAX_ZONE_SHIFT));

	return before < instant ? last_firing(cron, before, instant) : after;
}

static int64_t read_time_ns(char **text)
{
	int64_t ms = strtoll(*text, text, 10);

	return to_ns(MAX(ms, 0));
}

/* A row holds its history as text: the first and last millisecond of each range. */
static struct cron_history read_history(const struct schedule_row *row)
{
	struct cron_history history = {};
	char text[HISTORY_TEXT_SIZE], *next = text;

	snprintf(text, sizeof(text), "%.*s", (int)row->ran.size,
		 row->ran.size ? row->ran.data : "");
	for (int i = 0; i < CRON_RANGES; i++) {
		struct cron_range *range = &history.ranges[history.count];

		range->first_ns = read_time_ns(&next);
		range->last_ns = read_time_ns(&next);
		history.count += range->last_ns > 0;
	}
	return history;
}

static struct slice format_history(const struct cron_history *history, char *text)
{
	char *end = text;

	for (size_t i = 0; i < history->count; i++)
		end += sprintf(end, "%lld %lld ", history->ranges[i].first_ns / TWHEEL_MSEC,
			       history->ranges[i].last_ns / TWHEEL_MSEC);
	return (struct slice){ text, end - text };
}

/* Returns the first firing after @after that has not run. */
static int64_t next_firing(const struct twheel_cron *cron, const struct cron_history *history,
			   int64_t after)
{
	return twheel_cron_next_not_run(cron, history, to_ns(after)) / TWHEEL_MSEC;
}

int64_t schedule_replan(const struct db *db, const struct twheel_cron *cron,
			const struct schedule_row *row)
{
	struct cron_history history = read_history(row);
	int64_t nearest = nearest_firing(cron, row->next);
	/* A row of the oldest format has no @planned time, so the clock may have gone back. */
	bool may_be_ahead = !row->planned && nearest == row->next && nearest > db->now;

	if (row->planned > db->now || may_be_ahead)
		return next_firing(cron, &history, db->now);
	return next_firing(cron, &history, nearest - 1);
}

static void set_cron(struct db *db, struct item *schedule, struct twheel_cron *cron)
{
	item_touch(db, schedule);
	buffer_append(&db->old_crons, &schedule->cron, sizeof(cron));
	buffer_append(&db->new_crons, &cron, sizeof(cron));
	schedule->cron = cron;
}

void schedule_end_transaction(struct db *db, bool committed)
{
	const struct buffer *unused = committed ? &db->old_crons : &db->new_crons;
	struct twheel_cron **crons = (void *)unused->data;

	for (size_t i = 0; i < unused->size / sizeof(*crons); i++)
		twheel_cron_free(crons[i]);
	buffer_clear(&db->old_crons);
	buffer_clear(&db->new_crons);
}

static void remove_schedule(struct db *db, struct item *schedule)
{
	set_cron(db, schedule, NULL);
	item_delete(db, schedule);
}

bool schedule_cancel(struct db *db, struct queue *queue, struct slice id)
{
	struct item *schedule = db_find(db, queue, ITEM_SCHEDULE, id);

	if (schedule)
		remove_schedule(db, schedule);
	return schedule;
}

static void advance(struct db *db, struct item *schedule, struct slice ran, int64_t next)
{
	struct schedule_row row = {
		.number = schedule->number, .next = next, .planned = db->now, .ran = ran
	};

	item_touch(db, schedule);
	schedule->due = next;
	db->rows->advance_schedule(db->store, &row);
}

void schedule_review(struct db *db, struct item *schedule)
{
	struct twheel_cron *cron;
	struct schedule_row row;
	int64_t next;

	db_spend(db, PARSE_WORK + schedule->pages);
	db->rows->read_schedule(db->store, schedule->number, &row);
	cron = schedule_parse_stored(&row);
	set_cron(db, schedule, cron);
	if (!cron)
		return;
	next = schedule_replan(db, cron, &row);
	if (next != row.next || next != schedule->due)
		advance(db, schedule, row.ran, next);
}

/* A program that sets its schedules whenever it starts must neither lose nor repeat a firing. */
static void take_over_from(struct db *db, struct item *old, const struct twheel_cron *cron,
			   struct schedule_row *row)
{
	struct cron_history history;
	struct schedule_row stored;

	if (old->cron && old->due <= db->now)
		schedule_timer_expired(db, old);
	if (old->state == ITEM_GONE)
		return;
	db->rows->read_schedule(db->store, old->number, &stored);
	history = read_history(&stored);
	row->ran = stored.ran;
	if (!slice_compare(stored.expression, row->expression) &&
	    !slice_compare(stored.zone, row->zone) && old->cron)
		row->next = schedule_replan(db, cron, &stored);
	else
		row->next = next_firing(cron, &history, db->now);
	remove_schedule(db, old);
}

static void log_warning(const struct twheel_cron *cron, const struct schedule_row *row)
{
	char warning[512];

	if (twheel_cron_warning(cron, warning, sizeof(warning)))
		report_often("schedule '%.*s' of queue '%.*s': %s", excerpt_size(row->id),
			     row->id.data, excerpt_size(row->queue), row->queue.data, warning);
}

bool schedule_add(struct db *db, struct queue *queue, struct schedule_row *row, char *why,
		  size_t why_size)
{
	struct twheel_cron *cron = parse(row, why, why_size);
	struct item *schedule = db_find(db, queue, ITEM_SCHEDULE, row->id);

	db->work += PARSE_WORK;
	if (!cron)
		return false;
	row->next = firing_after(cron, db->now);
	if (is_never(row->next)) {
		snprintf(why, why_size, "it would never fire");
		twheel_cron_free(cron);
		return false;
	}
	if (schedule)
		take_over_from(db, schedule, cron, row);
	row->number = store_new_number(db->store);
	row->queue = queue->name;
	row->planned = db->now;
	log_warning(cron, row);
	db->rows->add_schedule(db->store, row);
	schedule = item_new(schedule, queue, ITEM_SCHEDULE, db_digest(db, row->id));
	schedule->number = row->number;
	schedule->due = row->next;
	item_set_size(schedule, row->id, row->payload);
	set_cron(db, schedule, cron);
	item_set_state(db, schedule, ITEM_DELAYED);
	return true;
}

static void add_message(struct db *db, struct queue *queue, const struct schedule_row *row,
			int64_t due)
{
	struct new_message message = { .due = due, .payload = row->payload };
	struct buffer id = {};
	char suffix[32];

	snprintf(suffix, sizeof(suffix), ":%lld", (long long)due);
	buffer_append(&id, row->id.data, row->id.size);
	buffer_append(&id, suffix, strlen(suffix));
	message.id = buffer_slice(&id);
	message_add(db, queue, &message);
	buffer_release(&id);
}

/* The next firing is computed from now, so all the missed firings add only one message. */
void schedule_timer_expired(struct db *db, struct item *schedule)
{
	int64_t due = last_firing(schedule->cron, schedule->due, db->now), next;
	char text[HISTORY_TEXT_SIZE];
	struct cron_history history;
	struct schedule_row row;

	db->rows->read_schedule(db->store, schedule->number, &row);
	history = read_history(&row);
	/* If the last missed firing ran while the clock was ahead, use the first, which did not. */
	if (next_firing(schedule->cron, &history, due - 1) != due)
		due = schedule->due;
	add_message(db, schedule->queue, &row, due);
	twheel_cron_note_run(schedule->cron, &history, to_ns(due));
	next = next_firing(schedule->cron, &history, MAX(db->now, due));
	if (is_never(next))
		remove_schedule(db, schedule);
	else
		advance(db, schedule, format_history(&history, text), next);
}
