// SPDX-License-Identifier: MIT
/* No iteration does more than a few steps of work, and replies are as if the backlog took no time. */
#include "../../../daemon/db/internal.h"
#include "pair.h"

#include <stdio.h>
#include <stdlib.h>

#define MANY 20000
#define MOST_WORK (8 * STEP_WORK)

static struct queue *queue(const char *name)
{
	return queue_get(db, slice_of(name));
}

static void run(const char *commands)
{
	rig_send(&alice, slice_of(commands));
	rig_settle(&service);
	heard_by(&alice);
}

/* Messages that have been due since 1970. */
static void fill(size_t count, size_t size, int64_t ttl)
{
	char *payload = allocate(size);

	for (size_t i = 0; i < count; i++) {
		struct new_message message = { .payload = { payload, size }, .due = 1, .ttl = ttl };

		message_add(db, queue("q"), &message);
	}
	CHECK(!db_commit(db));
	free(payload);
}

static void after_poll(void)
{
	uint64_t before = db->work;

	service_expire(&service);
	service_run(&service);
	CHECK_LE(db->work - before, MOST_WORK);
}

/* Bob is answered in each iteration until Alice has all her replies, which takes many. */
static void alice_alone_waits(const char *commands, const char *replies)
{
	int iterations = 0;

	rig_send(&alice, slice_of(commands));
	for (; alice.input.size; iterations++) {
		rig_send(&bob, slice_of("DQ.ADD other x ID i\nDQ.CANCEL other i\n"));
		after_poll();
		CHECK_TEXT(heard_by(&bob), "$1\r\ni\r\n:1\r\n");
	}
	CHECK_LE(10, iterations);
	CHECK_TEXT(heard_by(&alice), replies);
}

#define STATS(ready)                                                                         \
	"*10\r\n$7\r\ndelayed\r\n:0\r\n$5\r\nready\r\n:" #ready "\r\n$6\r\nleased\r\n:0\r\n" \
	"$9\r\nschedules\r\n:0\r\n$7\r\ndropped\r\n:0\r\n"

TEST(backlog_of_a_new_maxlen_holds_only_its_queue_and_those_downstream)
{
	begin();
	fill(MANY, 1, 0);
	run("DQ.CONFIG dead MAXLEN 5000 DEADLETTER deader\n");
	alice_alone_waits("DQ.CONFIG q MAXLEN 7 DEADLETTER dead\nDQ.STATS deader\nDQ.STATS q\n",
			  "+OK\r\n" STATS(14993) STATS(7));
	end();
}

TEST(backlog_steps_are_bounded_by_bytes_too)
{
	begin();
	fill(60, MIB, 0);
	alice_alone_waits("DQ.CONFIG q MAXLEN 1 DEADLETTER dead\nDQ.STATS dead\n",
			  "+OK\r\n" STATS(59));
	end();
}

TEST(backlog_of_a_new_ttl_gives_every_message_its_timer)
{
	begin();
	fill(MANY, 1, 0);
	alice_alone_waits("DQ.CONFIG q TTL 4000000000000\nDQ.STATS q\n", "+OK\r\n" STATS(20000));
	CHECK_EQ(db_count_timers(db), MANY);
	end();
}

TEST(backlog_of_the_expired_is_not_done_within_a_take)
{
	begin();
	run("DQ.CONFIG q DEADLETTER dead\n");
	fill(MANY, 1, 1);
	alice_alone_waits("DQ.TAKE q\nDQ.STATS dead\n", "*0\r\n" STATS(20000));
	end();
}

static bool check_first_come_first(void *previous, struct item *letter)
{
	struct message_row row;
	int64_t id;

	db->rows->read_message(db->store, letter->number, &row);
	CHECK(slice_to_integer(row.id, &id));
	CHECK_EQ(id, ++*(int64_t *)previous);
	return true;
}

TEST(backlog_of_a_new_maxattempts_keeps_the_order_and_outlasts_a_restart)
{
	int64_t previous = -1;
	char id[16];

	begin();
	for (int i = 0; i < MANY; i++) {
		struct new_message added = { .id = { id, sprintf(id, "%d", i) }, .due = 1 };
		struct item *message;

		added.payload = added.id;
		message_add(db, queue("q"), &added);
		message = message_find(db, queue("q"), added.id);
		message_deliver(db, message, 1);
		message_put_back(db, message, 3600000 + i);
	}
	CHECK(!db_commit(db));
	rig_send(&alice, slice_of("DQ.CONFIG q MAXATTEMPTS 1 DEADLETTER dead\n"));
	after_poll();
	CHECK_TEXT(heard_by(&alice), "+OK\r\n");
	db = rig_reopen(db);
	service.shared.db = db;
	alice_alone_waits("DQ.STATS q\n", STATS(0));
	heap_walk(&queue("dead")->heap, check_first_come_first, &previous);
	CHECK_EQ(previous, MANY - 1);
	end();
}

static void fill_with_twins(void)
{
	run("DQ.CONFIG q DEADLETTER dead\n");
	for (int i = 0; i < MANY; i++) {
		struct new_message added = { .id = slice_of("same"), .payload = slice_of("x") };

		message_add(db, queue("q"), &added);
		message_kill(db, message_find(db, queue("q"), added.id), REASON_REJECTED);
	}
	CHECK(!db_commit(db));
}

TEST(backlog_of_dead_letters_that_share_an_id_is_removed_in_steps)
{
	size_t longest = 0;

	begin();
	fill_with_twins();
	for (size_t i = 0; i < queue("dead")->messages.bucket_count; i++) {
		size_t length = 0;

		for (struct item *item = queue("dead")->messages.buckets[i]; item;
		     item = item->next)
			length++;
		longest = MAX(longest, length);
	}
	CHECK_LE(longest, 30);
	alice_alone_waits("DQ.CANCEL dead same\n", ":20000\r\n");
	fill_with_twins();
	alice_alone_waits("DQ.ADD dead y ID same\nDQ.STATS dead\n", "$4\r\nsame\r\n" STATS(1));
	end();
}

TEST(a_delivery_is_remembered_if_a_restart_cuts_the_removal_of_dead_letters_short)
{
	struct new_message replacement = { .id = slice_of("same"), .payload = slice_of("y") };

	begin();
	run("DQ.CONFIG q DEADLETTER dead\n");
	for (int i = 0; i < 4; i++) {
		struct new_message added = { .id = replacement.id, .payload = slice_of("x") };

		message_add(db, queue("q"), &added);
		if (i == 1)
			message_deliver(db, message_find(db, queue("q"), added.id), 1);
		message_kill(db, message_find(db, queue("q"), added.id), REASON_REJECTED);
	}
	db->budget = 2;
	CHECK_EQ(message_remove_duplicates(db, queue("dead"), replacement.id), 2);
	CHECK(!db_commit(db));
	db = rig_reopen(db);
	service.shared.db = db;
	message_add(db, queue("dead"), &replacement);
	CHECK(!message_prevent(db, queue("dead"), replacement.id));
	end();
}

TEST(backlog_of_a_purge_outlasts_a_restart_and_spares_what_comes_after)
{
	begin();
	fill(MANY, 1, 0);
	run("DQ.CONFIG q DEADLETTER dead\nDQ.CONFIG feeder DEADLETTER q\nDQ.TAKE q COUNT 99\n");
	rig_send(&alice, slice_of("DQ.PURGE q\nDQ.ADD feeder x ID i AT 1 TTL 1\n"));
	after_poll();
	CHECK_TEXT(heard_by(&alice), ":20000\r\n$1\r\ni\r\n");
	db = rig_reopen(db);
	service.shared.db = db;
	alice_alone_waits("DQ.STATS q\nDQ.STATS dead\n", STATS(1) STATS(0));
	CHECK_EQ(queue("q")->row.purged_below, 0);
	end();
}

TEST(backlog_of_a_redrive_is_done_in_steps_even_if_most_must_stay)
{
	begin();
	fill_with_twins();
	fill(MANY, 1, 0);
	run("DQ.CONFIG q MAXLEN 1\nDQ.CONFIG q MAXLEN 0\n");
	alice_alone_waits("DQ.REDRIVE dead\nDQ.STATS dead\n", ":20000\r\n" STATS(19999));
	end();
}

TEST(backlog_is_waited_for_before_a_transaction_and_refused_within_it)
{
	begin();
	fill(MANY, 1, 0);
	alice_alone_waits(
		"DQ.CONFIG q MAXLEN 5000 DEADLETTER dead\nMULTI\nDQ.STATS q\n"
		"DQ.CONFIG q MAXLEN 1\nDQ.STATS q\nEXEC\n",
		"+OK\r\n+OK\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n*3\r\n" STATS(
			5000) "+OK\r\n"
			      "-TRYAGAIN 'dq.stats' needs more work than a transaction may do; "
			      "send it by itself\r\n");
	end();
}

TEST(backlog_of_timers_does_not_hold_up_those_of_another_queue)
{
	struct new_message other = { .payload = slice_of("x"), .due = 1, .ttl = 1 };

	begin();
	fill(MANY, 1, 1);
	message_add(db, queue("other"), &other);
	fill(MANY, 1, 1);
	/* In the module, they expire at the next tick. */
	while (!queue("other")->row.dropped)
		after_poll();
	CHECK_LE(MANY + MANY / 2, queue("q")->counts[ITEM_READY]);
	end();
}

TEST(at_the_limit_on_timers_replacing_and_dead_lettering_work)
{
	begin();
	limit_timers(5);
	run("DQ.CONFIG q DEADLETTER dead\nDQ.CONFIG dead TTL 9999999\nSET k v EX 9999\n"
	    "DQ.CRON q c @yearly x\nDQ.ADD q x ID i DELAY 9999999\nDQ.ADD q x ID leased\n"
	    "DQ.TAKE q LEASE 9999999\nDQ.ADD q x AT 1 TTL 4000000000000\n");
	CHECK_EQ(db_count_timers(db), 5);
	run("SET k w EX 999\nDQ.CRON q c @monthly y\nDQ.ADD q y ID i DELAY 999999\n"
	    "DQ.CONFIG q TTL 1\n");
	message_kill(db, message_find(db, queue("q"), slice_of("leased")), REASON_REJECTED);
	CHECK(!db_commit(db));
	CHECK_EQ(service.shared.failed_commits, 0);
	CHECK_EQ(queue("dead")->counts[ITEM_READY], 2);
	CHECK_EQ(db_count_timers(db), 5);
	end();
}

TEST(at_the_limit_on_timers_a_take_returns_fewer)
{
	begin();
	limit_timers(30);
	fill(100, 1, 0);
	run("DQ.TAKE q COUNT 1000\n");
	CHECK_EQ(queue("q")->counts[ITEM_LEASED], 25);
	end();
}

TEST(at_the_limit_a_queue_whose_deaths_fail_stalls_and_still_serves)
{
	begin();
	limit_timers(1);
	fill(10, 1, 0);
	run("SET k v EX 9999\nDQ.CONFIG dead TTL 9999999\nDQ.CONFIG q MAXLEN 2 DEADLETTER dead\n");
	CHECK_EQ(queue("q")->backlog_state, BACKLOG_STALLED);
	rig_send(&alice, slice_of("DQ.STATS q\n"));
	rig_settle(&service);
	CHECK_TEXT(heard_by(&alice), STATS(10));
	run("DQ.TAKE q COUNT 9 NOACK\n");
	CHECK_EQ(queue("q")->messages.count, 8);
	limit_timers(100);
	db_retry_stalled(db);
	rig_settle(&service);
	CHECK_EQ(queue("dead")->counts[ITEM_READY], 8);
	end();
}

static void settles(void)
{
	for (int iterations = 0; service_is_busy(&service); iterations++) {
		CHECK_LE(iterations, 5000);
		service_run(&service);
	}
}

TEST(at_the_limit_a_queue_stalls_though_its_dead_letters_are_full)
{
	begin();
	limit_timers(2);
	run("DQ.CONFIG dead TTL 9999999 MAXLEN 2\nDQ.ADD dead x\nDQ.ADD dead x\nDQ.CONFIG q DEADLETTER dead\n");
	fill(600, 1, 0);
	rig_send(&alice, slice_of("DQ.CONFIG q MAXLEN 1\nDQ.STATS dead\n"));
	settles();
	CHECK_TEXT(heard_by(&alice), "+OK\r\n" STATS(2));
	CHECK_EQ(queue("q")->backlog_state, BACKLOG_STALLED);
	end();
}

TEST(at_the_limit_a_queue_that_lacks_timers_can_be_resumed)
{
	begin();
	limit_timers(400);
	fill(1000, 1, 0);
	run("DQ.PAUSE q\nDQ.CONFIG q TTL 4000000000000\n");
	rig_send(&alice, slice_of("DQ.RESUME q\n"));
	settles();
	CHECK_TEXT(heard_by(&alice), "+OK\r\n");
	end();
}

TEST(at_the_limit_each_of_two_waiters_gets_fewer)
{
	struct client carol;

	begin();
	service_add_client(&service, &carol);
	limit_timers(100);
	run("DQ.PAUSE q\n");
	fill(500, 1, 0);
	rig_send(&bob, slice_of("DQ.TAKE q COUNT 1000 BLOCK 0\n"));
	rig_send(&carol, slice_of("DQ.TAKE q COUNT 1000 BLOCK 0\n"));
	settles();
	run("DQ.RESUME q\n");
	CHECK_TEXT(((struct slice){ heard_by(&bob).data, 1 }), "*");
	CHECK_TEXT(((struct slice){ heard_by(&carol).data, 1 }), "*");
	service_remove_client(&carol);
	end();
}

/* As if the store had refused to delete them. */
TEST(backlog_of_a_purge_that_stalls_is_gone_for_clients)
{
	begin();
	run("DQ.CONFIG source DEADLETTER q\nDQ.ADD source x ID a AT 1 TTL 1\nDQ.TAKE source\n");
	CHECK_EQ(queue_purge(db, queue("q")), 1);
	queue("q")->sweeps.deaths = false;
	message_mark_dying(db, heap_first(&queue("q")->heap), REASON_PURGED);
	CHECK(!db_commit(db));
	queue_set_backlog_state(db, queue("q"), BACKLOG_STALLED);
	rig_send(
		&alice,
		slice_of(
			"DQ.GET q a\nDQ.STATS q\nDQ.SCAN q 0\nDQ.REDRIVE q\nDQ.CANCEL q a\nDQ.ADD q y ID a NX\n"));
	settles();
	CHECK_TEXT(heard_by(&alice),
		   "$-1\r\n" STATS(0) "*2\r\n$1\r\n0\r\n*0\r\n:0\r\n:0\r\n$1\r\na\r\n");
	db_retry_stalled(db);
	settles();
	CHECK_EQ(queue("q")->messages.count, 1);
	end();
}

TEST(at_the_limit_a_new_ttl_stalls_until_there_are_timers)
{
	begin();
	limit_timers(400);
	fill(1000, 1, 0);
	run("DQ.CONFIG q TTL 4000000000000\nDQ.TAKE q NOACK\n");
	CHECK_EQ(queue("q")->backlog_state, BACKLOG_STALLED);
	CHECK_EQ(queue("q")->counts[ITEM_READY], 999);
	limit_timers(9999);
	db_retry_stalled(db);
	rig_settle(&service);
	CHECK_EQ(db_count_timers(db), 999);
	end();
}
