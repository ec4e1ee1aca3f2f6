// SPDX-License-Identifier: MIT
/* The rules of queues, to the millisecond, by a clock that the tests set. */
#include "unit.h"
#include "../../../daemon/db/internal.h"

#include <stdio.h>

#define START 4000000000000LL /* far enough off that no real timer expires */

static struct db *db;

static void set_clock(int64_t elapsed)
{
	db->now = START + elapsed;
	db->now_ns = db->now * TWHEEL_MSEC;
}

static struct queue *queue(const char *name)
{
	return queue_get(db, slice_of(name));
}

static void begin(struct queue_row policy)
{
	db = rig_open();
	set_clock(0);
	policy.dead_letter = slice_of("dead");
	CHECK(queue_configure(db, queue("q"), &policy));
}

static void add(const char *id, int64_t due, int64_t ttl)
{
	struct new_message message = { slice_of(id), slice_of("x"), START + due, ttl, "" };

	message_add(db, queue("q"), &message);
	queue_catch_up(db, queue("q"));
}

/* Takes all that is due, and returns the ids, each with any reason's number. */
static struct slice drain(const char *name)
{
	static char text[256];
	int size = 0;

	for (struct item *message; (message = message_next(db, queue(name)));) {
		struct message_row row;

		db->rows->read_message(db->store, message->number, &row);
		size += snprintf(text + size, sizeof(text) - size, "%.*s%.0d ", (int)row.id.size,
				 row.id.data, row.reason);
		message_deliver(db, message, 0);
	}
	queue_catch_up(db, queue(name));
	CHECK(!db_commit(db));
	return (struct slice){ text, size };
}

static struct item *lease(char *receipt)
{
	struct item *message = message_next(db, queue("q"));

	CHECK(message);
	message_deliver(db, message, 60000);
	message_receipt(db, message, receipt);
	return message;
}

TEST(messages_come_earliest_first_and_ties_in_the_order_added)
{
	begin((struct queue_row){});
	add("d", 20, 0);
	add("b", 10, 0);
	add("a", 10, 0);
	add("c", 10, 0);
	add("b", 10, 0);
	set_clock(9);
	CHECK_TEXT(drain("q"), "");
	set_clock(10);
	CHECK_TEXT(drain("q"), "a c b ");
	set_clock(20);
	CHECK_TEXT(drain("q"), "d ");
	rig_discard(db);
}

TEST(a_delay_is_never_rounded_down)
{
	begin((struct queue_row){});
	db->now_ns++;
	CHECK_EQ(db_after(db, 5), START + 6);
	CHECK_EQ(db_after(db, 0), START);
	rig_discard(db);
}

TEST(the_smaller_ttl_holds_and_starts_when_due)
{
	begin((struct queue_row){ .ttl = 100 });
	add("own", 1000, 50);
	add("queues", 1000, 500);
	add("last", 1001, 0);
	set_clock(1050);
	CHECK(message_next(db, queue("q")) == message_find(db, queue("q"), slice_of("own")));
	set_clock(1051);
	CHECK(message_next(db, queue("q")) == message_find(db, queue("q"), slice_of("queues")));
	set_clock(1101);
	CHECK_TEXT(drain("q"), "last ");
	CHECK_TEXT(drain("dead"), "own1 queues1 ");
	rig_discard(db);
}

TEST(the_default_backoff_does_not_move_the_end_of_a_ttl)
{
	char receipt[RECEIPT_SIZE + 1];
	struct item *message;

	for (int own = 0; own < 2; own++) {
		begin((struct queue_row){ .ttl = own ? 0 : 5000 });
		add("a", 0, own ? 5000 : 0);
		do {
			message = lease(receipt);
			message_put_back(db, message, -1);
			CHECK_EQ(message_last_moment(message), START + 5000);
			set_clock(message->due - START);
		} while (db->now < START + 4999);
		CHECK_LE(message->attempt, 8);
		CHECK(!db_commit(db));
		db = rig_reopen(db);
		set_clock(5001);
		CHECK_TEXT(drain("q"), "");
		CHECK_TEXT(drain("dead"), "a1 ");
		rig_discard(db);
	}
}

TEST(a_new_ttl_of_the_queue_applies_after_a_default_backoff)
{
	char receipt[RECEIPT_SIZE + 1];
	struct item *message;

	begin((struct queue_row){ .ttl = 5000 });
	add("a", 0, 0);
	for (int i = 0; i < 5; i++) {
		message = lease(receipt);
		message_put_back(db, message, -1);
		set_clock(message->due - START);
	}
	CHECK(!db_commit(db));
	db = rig_reopen(db);
	set_clock(2000);
	message = message_find(db, queue("q"), slice_of("a"));
	CHECK(queue_configure(db, queue("q"), &(struct queue_row){}));
	CHECK_EQ(message_last_moment(message), INT64_MAX);
	CHECK(queue_configure(db, queue("q"), &(struct queue_row){ .ttl = 9000 }));
	CHECK_EQ(message_last_moment(message), START + 9000);
	CHECK(message_reschedule(db, message, START + 3000));
	CHECK_EQ(message_last_moment(message), START + 12000);
	CHECK(!db_commit(db));
	rig_discard(db);
}

TEST(maxlen_counts_and_kills_only_ready_messages)
{
	char receipt[RECEIPT_SIZE + 1];

	begin((struct queue_row){ .max_length = 2 });
	add("leased", 0, 0);
	lease(receipt);
	add("delayed", 1000, 0);
	add("b", -1, 0);
	add("a", -2, 0);
	CHECK_EQ(queue("dead")->counts[ITEM_READY], 0);
	add("c", 0, 0);
	CHECK_TEXT(drain("dead"), "a4 ");
	CHECK_TEXT(drain("q"), "b c ");
	rig_discard(db);
}

TEST(a_receipt_names_one_delivery)
{
	char first[RECEIPT_SIZE + 1], second[RECEIPT_SIZE + 1];
	struct item *message;

	begin((struct queue_row){ .max_attempts = 2 });
	add("a", 0, 0);
	message = lease(first);
	CHECK(message_of_receipt(db, queue("q"), slice_of(first)) == message);
	CHECK(!message_of_receipt(db, queue("dead"), slice_of(first)));
	message_put_back(db, message, 0);
	CHECK(!message_of_receipt(db, queue("q"), slice_of(first)));
	CHECK_EQ(lease(second)->attempt, 2);
	CHECK(!message_of_receipt(db, queue("q"), slice_of(first)));
	message_put_back(db, message, 0);
	CHECK(!message_of_receipt(db, queue("dead"), slice_of(second)));
	CHECK_TEXT(drain("dead"), "a3 ");

	add("a", 0, 0);
	lease(second);
	CHECK(!message_of_receipt(db, queue("q"), slice_of(first)));
	rig_discard(db);
}

TEST(dead_letters_with_one_id_are_all_kept)
{
	char receipt[RECEIPT_SIZE + 1];

	begin((struct queue_row){});
	for (int i = 0; i < 3; i++) {
		add("a", 0, 0);
		message_kill(db, lease(receipt), REASON_REJECTED);
	}
	CHECK_TEXT(drain("dead"), "a2 a2 a2 ");
	rig_discard(db);
}

static struct item *add_schedule(const char *expression)
{
	struct schedule_row row = { .id = slice_of("c"), .payload = slice_of("x") };
	char why[256];

	row.expression = slice_of(expression);
	row.zone = slice_of("");
	CHECK(schedule_add(db, queue("q"), &row, why, sizeof(why)));
	return db_find(db, queue("q"), ITEM_SCHEDULE, row.id);
}

TEST(missed_firings_become_one_that_is_due_at_the_last)
{
	struct item *schedule;

	begin((struct queue_row){ .ttl = 2000 });
	schedule = add_schedule("0/5 * * * * ?");
	set_clock(5000);
	schedule_timer_expired(db, schedule);
	CHECK_TEXT(drain("q"), "c:4000000005000 ");
	set_clock(15000);
	schedule_timer_expired(db, schedule);
	CHECK_TEXT(drain("q"), "c:4000000015000 ");
	set_clock(9000001999);
	schedule_timer_expired(db, schedule);
	CHECK_TEXT(drain("q"), "c:4009000000000 ");
	CHECK_EQ(schedule->due, START + 9000005000);
	rig_discard(rig_reopen(db));
}

TEST(a_restart_mends_a_firing_that_was_set_by_a_fast_clock)
{
	begin((struct queue_row){});
	CHECK_EQ(add_schedule("0/5 * * * * ?")->due, START + 5000);
	CHECK(!db_commit(db));
	db = rig_reopen(db);
	CHECK_LE(db_find(db, queue("q"), ITEM_SCHEDULE, slice_of("c"))->due, db->now + 5000);
	rig_discard(db);
}

#define HOUR 3600000LL
#define ON_THE_HOUR (HOUR - START % HOUR)

/* Sets the clock to @minutes past a whole hour, and returns how many messages that adds. */
static size_t go_to(struct item *schedule, int64_t minutes)
{
	size_t before = queue("q")->messages.count;
	int64_t was = db->now;

	set_clock(ON_THE_HOUR + minutes * 60000);
	if (db->now < was)
		schedule_review(db, schedule);
	if (schedule->due <= db->now)
		schedule_timer_expired(db, schedule);
	CHECK(!db_commit(db));
	return queue("q")->messages.count - before;
}

static int64_t next_hour(const struct item *schedule)
{
	return (schedule->due - START - ON_THE_HOUR) / HOUR;
}

TEST(after_a_leap_and_a_correction_a_schedule_resumes_and_repeats_nothing)
{
	const int64_t decade = 87660;
	struct item *schedule;

	begin((struct queue_row){});
	schedule = add_schedule("0 * * * *");
	CHECK_EQ(go_to(schedule, 0) + go_to(schedule, 60), 2);
	CHECK_EQ(go_to(schedule, decade * 60 + 5), 1);
	CHECK_EQ(go_to(schedule, 59), 0);
	CHECK_EQ(next_hour(schedule), 2);
	CHECK_EQ(go_to(schedule, 120), 1);

	/* A shorter leap, whose firing is passed over when its time really comes. */
	CHECK_EQ(go_to(schedule, 6 * 60), 1);
	CHECK_EQ(go_to(schedule, 121), 0);
	for (int hour = 3; hour <= 7; hour++)
		CHECK_EQ(go_to(schedule, hour * 60), hour != 6);
	rig_discard(db);
}

TEST(hours_that_the_clock_passes_twice_fire_once)
{
	struct item *schedule;

	begin((struct queue_row){});
	schedule = add_schedule("0 * * * *");
	for (int hour = 0; hour <= 9; hour++)
		CHECK_EQ(go_to(schedule, hour * 60), 1);
	CHECK_EQ(go_to(schedule, 90), 0);
	CHECK_EQ(next_hour(schedule), 10);
	CHECK_EQ(next_hour(add_schedule("0 * * * *")), 10);
	CHECK(!db_commit(db));
	rig_discard(db);
}

TEST(a_schedule_repeats_nothing_after_many_steps_of_the_clock)
{
	const int64_t days[] = { 50, 40, 41, 30, 20, 60, 10, 11, 70, 0 };
	struct item *schedule;

	begin((struct queue_row){});
	schedule = add_schedule("0 * * * *");
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(days); i++) {
			go_to(schedule, days[i] * 24 * 60 - 1);
			CHECK_EQ(go_to(schedule, days[i] * 24 * 60), round == 0);
			/* A repeat would otherwise only replace the message with its id. */
			drain("q");
		}
	}
	rig_discard(db);
}

TEST(a_schedule_is_not_silenced_by_a_clock_that_is_often_years_ahead)
{
	struct item *schedule;

	begin((struct queue_row){});
	schedule = add_schedule("0 * * * *");
	for (int64_t day = 0; day < 5; day++) {
		CHECK_EQ(go_to(schedule, (day + 1) * 365 * 24 * 60), 1);
		CHECK_EQ(go_to(schedule, day * 24 * 60 - 1), 0);
		CHECK_EQ(go_to(schedule, day * 24 * 60), 1);
	}
	rig_discard(db);
}
