// SPDX-License-Identifier: MIT
/* Clients that share a commit. */
#include "pair.h"

#include <poll.h>

static void expire(void)
{
	CHECK_EQ(poll(&(struct pollfd){ twheel_fd(service.shared.db->timers), POLLIN, 0 }, 1,
		      60000),
		 1);
	service_expire(&service);
	rig_settle(&service);
}

TEST(writes_that_arrive_together_share_a_commit)
{
	begin();
	rig_send(&alice, slice_of("SET a 1\nSET b 2\n"));
	rig_send(&bob, slice_of("GET a\nDQ.ADD q x ID i\n"));
	rig_settle(&service);
	CHECK_EQ(service.shared.db->store->commits, 1);
	CHECK_TEXT(heard_by(&alice), "+OK\r\n+OK\r\n");
	CHECK_TEXT(heard_by(&bob), "$1\r\n1\r\n$1\r\ni\r\n");
	end();
}

TEST(only_the_command_that_cannot_be_committed_fails)
{
	struct slice heard;

	begin();
	limit_timers(1);
	rig_send(&alice, slice_of("SET a 1 NX EX 999\nSET b 2 EX 999\nCLIENT ID\nGET a\n"));
	rig_send(&bob, slice_of("GET b\nSET c 3 NX\n"));
	rig_settle(&service);
	heard = heard_by(&alice);
	CHECK_TEXT(((struct slice){ heard.data, 28 }), "+OK\r\n-ERR cannot set a timer");
	CHECK_TEXT(((struct slice){ heard.data + heard.size - 20, 20 }),
		   "changed\r\n:1\r\n$1\r\n1\r\n");
	CHECK_TEXT(heard_by(&bob), "$-1\r\n+OK\r\n");
	end();
}

TEST(a_waiter_is_not_given_a_message_that_was_undone)
{
	begin();
	limit_timers(1);
	rig_send(&bob, slice_of("SET a 1 EX 999\nDQ.TAKE q BLOCK 0 NOACK\nPING\n"));
	rig_settle(&service);
	CHECK_TEXT(heard_by(&bob), "+OK\r\n");
	/* It is taken at once, but the key that follows it makes the group fail. */
	rig_send(&alice, slice_of("DQ.ADD q x ID i AT 1 TTL 9000000000000\nSET b 2 EX 999\n"));
	rig_settle(&service);
	CHECK_TEXT(heard_by(&bob), "");
	CHECK(client_is_blocked(&bob));
	rig_send(&alice, slice_of("DQ.ADD q y ID j AT 2\nSET b 2 EX 999\n"));
	rig_settle(&service);
	CHECK_TEXT(heard_by(&bob), "*1\r\n*9\r\n$1\r\nj\r\n$1\r\ny\r\n:2\r\n:1\r\n$-1\r\n$-1\r\n"
				   "$8\r\nfinished\r\n$-1\r\n$-1\r\n+PONG\r\n");
	end();
}

/* Each try meets the dead message, and so leaves a backlog for the next to wait for. */
TEST(a_take_that_must_shrink_goes_on_shrinking_after_a_backlog)
{
	begin();
	limit_timers(2);
	rig_send(&alice, slice_of("DQ.ADD q x AT 1\nDQ.ADD q x AT 2\nDQ.ADD q x AT 3\n"
				  "DQ.ADD q dead AT 4 TTL 1\n"));
	rig_settle(&service);
	rig_send(&bob, slice_of("DQ.TAKE q COUNT 9\n"));
	for (int after_poll = 0; after_poll < 100; after_poll++)
		service_run(&service);
	CHECK(!service_is_busy(&service));
	CHECK_TEXT(((struct slice){ heard_by(&bob).data, 4 }), "*1\r\n");
	end();
}

TEST(an_expiry_that_fails_to_commit_is_tried_again)
{
	begin();
	rig_send(&bob, slice_of("SUBSCRIBE __keyevent@0__:expired\n"));
	rig_send(&alice, slice_of("SET a 1 PXAT 1\n"));
	rig_settle(&service);
	heard_by(&bob);
	store_fail(service.shared.db->store, "on purpose");
	service_expire(&service);
	CHECK_TEXT(heard_by(&bob), "");
	while (service.shared.db->keys.count)
		expire();
	CHECK_TEXT(heard_by(&bob),
		   "*3\r\n$7\r\nmessage\r\n$22\r\n__keyevent@0__:expired\r\n$1\r\na\r\n");
	end();
}

TEST(a_death_that_fails_to_commit_is_tried_again)
{
	struct new_message expired = { .payload = slice_of("x"), .due = 1, .ttl = 1 };
	struct queue *queue;

	begin();
	rig_send(&bob, slice_of("DQ.TAKE q BLOCK 0\n"));
	rig_settle(&service);
	queue = queue_get(service.shared.db, slice_of("q"));
	message_add(service.shared.db, queue, &expired);
	CHECK(!db_commit(service.shared.db));
	store_fail(service.shared.db->store, "on purpose");
	service_expire(&service);
	CHECK_EQ(queue->counts[ITEM_READY], 1);
	rig_settle(&service);
	while (!queue->row.dropped)
		expire();
	CHECK(client_is_blocked(&bob));
	end();
}

TEST(a_transaction_is_answered_alike_beside_a_command_that_fails)
{
	begin();
	limit_timers(1);
	rig_send(
		&alice,
		slice_of(
			"SET a 1 EX 999\nDQ.ADD q old ID i\nDQ.ADD q old\nMULTI\nDQ.CONFIG q MAXLEN 1\n"
			"DQ.GET q i\nDQ.ADD q new ID i NX\n"));
	rig_settle(&service);
	heard_by(&alice);
	rig_send(&alice, slice_of("EXEC\n"));
	rig_send(&bob, slice_of("SET b 2 EX 999\n"));
	rig_settle(&service);
	CHECK_TEXT(heard_by(&alice), "*3\r\n+OK\r\n$-1\r\n$1\r\ni\r\n");
	end();
}

TEST(a_waiter_that_is_rolled_back_keeps_its_deadline)
{
	int64_t deadline_ns;

	begin();
	limit_timers(1);
	rig_send(&bob, slice_of("SET a 1 EX 999\nDQ.TAKE q BLOCK 999999\n"));
	rig_settle(&service);
	deadline_ns = bob.take_deadline_ns;
	rig_send(&alice, slice_of("DQ.ADD q x TTL 999999\n"));
	rig_settle(&service);
	CHECK(service.shared.failed_commits && client_is_blocked(&bob));
	CHECK_EQ(bob.take_deadline_ns, deadline_ns);
	client_time_out(&bob);
	rig_send(&bob, slice_of("DQ.TAKE q BLOCK 999999\n"));
	rig_settle(&service);
	CHECK_GE(bob.take_deadline_ns, deadline_ns + 1);
	end();
}

TEST(a_transaction_is_one_commit_and_fails_whole)
{
	const char *failure = "+QUEUED\r\n-EXECABORT Transaction discarded because of: cannot set";
	const char *rest = "; nothing was stored\r\n+OK\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n"
			   "*3\r\n$-1\r\n+OK\r\n+OK\r\n";
	struct slice heard;

	begin();
	limit_timers(1);
	rig_send(&alice, slice_of("MULTI\nSET a 1 EX 999\n"));
	rig_settle(&service);
	rig_send(&alice, slice_of("SET b 2 EX 999\nEXEC\nMULTI\nGET a\nSET c 3\nSET d 4\nEXEC\n"));
	rig_settle(&service);
	heard = heard_by(&alice);
	CHECK(memmem(heard.data, heard.size, failure, strlen(failure)));
	CHECK_TEXT(((struct slice){ heard.data + heard.size - strlen(rest), strlen(rest) }), rest);
	CHECK_EQ(service.shared.db->store->commits, 1);
	end();
}
