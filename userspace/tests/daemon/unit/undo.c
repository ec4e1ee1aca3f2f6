// SPDX-License-Identifier: MIT
/* Random transactions: memory, timers and the store agree, whether each commits or fails. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#define HOUR 3600000LL

static struct db *db;
static size_t timers;
static const char filler[2 * KIB];

static uint64_t mix(uint64_t sum, uint64_t value)
{
	sum = (sum ^ value) * 0x9e3779b97f4a7c15ULL;
	return sum ^ (sum >> 29);
}

static uint64_t name_sum(const struct queue *queue)
{
	return queue ? (uint8_t)queue->name.data[0] : 0;
}

static uint64_t item_sum(const struct item *item)
{
	uint64_t sum = mix(mix(mix(item->number, item->due), item->ttl), item->digest.words[1]);
	struct twheel_op op = {};
	int state = twheel_get(db->timers, (uintptr_t)item, &op);

	CHECK_EQ(state, item->has_timer ? TWHEEL_PENDING : TWHEEL_ABSENT);
	timers += item->has_timer;
	/* A lease's end is carried over a restart by another clock. */
	sum = mix(sum, op.clock == CLOCK_REALTIME ? op.time_ns : op.clock);
	sum = mix(mix(mix(sum, item->attempt), item->state), item->has_receipt);
	sum = mix(sum, item->was_delivered);
	return mix(mix(mix(sum, item->kind), item->has_body), name_sum(item->queue));
}

static void add_item_sum(void *total, struct item *item)
{
	*(uint64_t *)total += item_sum(item);
}

static void add_index_sum(void *total, const struct index *index)
{
	for (uint32_t cursor = 0; (cursor = index_scan(index, cursor, add_item_sum, total));)
		;
}

static bool check_order(void *previous, struct item *item)
{
	struct item *last = previous;

	CHECK(last->due < item->due || (last->due == item->due && last->number < item->number));
	last->due = item->due;
	last->number = item->number;
	last->position++;
	return true;
}

static void add_queue_sum(void *total, struct queue *queue)
{
	const struct queue_row *policy = &queue->row;
	uint64_t sum = mix(mix(name_sum(queue), name_sum(queue->dead_letter)), policy->ttl);
	struct item last = {};

	CHECK(!queue_is_unused(queue));
	heap_walk(&queue->heap, check_order, &last);
	CHECK_EQ(last.position, queue->counts[ITEM_READY] + queue->counts[ITEM_DELAYED]);
	sum = mix(mix(mix(sum, policy->max_length), policy->max_attempts), queue->row.dropped);
	sum = mix(mix(mix(sum, queue->counts[ITEM_READY]), queue->counts[ITEM_LEASED]),
		  queue->schedules.count);
	add_index_sum(total, &queue->messages);
	add_index_sum(total, &queue->schedules);
	*(uint64_t *)total += mix(mix(sum, queue->counts[ITEM_DELAYED]), queue->sources);
}

static uint64_t fingerprint(void)
{
	uint64_t total = db->item_count;

	timers = 0;
	add_index_sum(&total, &db->keys);
	queue_for_each(db, add_queue_sum, &total);
	CHECK_EQ(db_count_timers(db), timers);
	return total;
}

static struct slice random_name(unsigned int choices)
{
	return (struct slice){ &"abcdefghijklmnopqrstuvwxyz"[test_random() % choices], 1 };
}

static int64_t random_hours(void)
{
	return test_random() % 3 * HOUR;
}

static void use_receipt(struct item *message)
{
	switch (test_random() % 4) {
	case 0:
		message_finish(db, message);
		break;
	case 1:
		message_lease(db, message, HOUR);
		break;
	case 2:
		message_put_back(db, message, random_hours());
		break;
	default:
		message_kill(db, message, REASON_REJECTED);
	}
}

static void change_at_random(void)
{
	struct queue *queue = queue_get(db, random_name(4));
	struct slice id = random_name(26);
	struct slice bytes = { filler, test_random() % 4 ? 1 : sizeof(filler) };
	struct new_message added = { id, bytes, db_after(db, random_hours()), random_hours(), "" };
	struct schedule_row schedule = { .id = id, .payload = id, .zone = slice_of("") };
	struct queue_row policy = { .ttl = random_hours(),
				    .max_length = test_random() % 8,
				    .max_attempts = test_random() % 3 };
	struct item *message = message_find(db, queue, id), *key = key_find(db, id);
	unsigned int choice = test_random() % 20;
	char why[256];

	schedule.expression = slice_of("0 0 0 1 1 ? 2099");
	policy.dead_letter = test_random() % 3 ? random_name(5) : slice_of("");
	if (message && message->has_receipt && choice < 14)
		use_receipt(message);
	else if (choice < 7)
		message_add(db, queue, &added);
	else if (choice < 11 && message_next(db, queue))
		message_deliver(db, message_next(db, queue), random_hours());
	else if (choice == 11)
		queue_configure(db, queue, &policy);
	else if (choice == 16 && message)
		message_reschedule(db, message, added.due);
	else if (choice == 17 && message && message->state != ITEM_LEASED)
		message_redrive(db, message, queue_get(db, random_name(4)));
	else if (choice == 18 && test_random() % 20 == 0)
		queue_purge(db, queue);
	else if (choice == 12)
		CHECK(schedule_add(db, queue, &schedule, why, sizeof(why)));
	else if (choice == 13)
		key_set(db, id, bytes, test_random() % 2 * (db->now + HOUR));
	else if (choice == 14 && key)
		key_set_expiry(db, key, test_random() % 2 * (db->now + 2 * HOUR));
	else if (choice == 15 && key)
		item_delete(db, key);
	else if (!schedule_cancel(db, queue, id))
		message_cancel(db, queue, id);
	db->budget = INT64_MAX;
	while (!TAILQ_EMPTY(&db->backlogged))
		queue_catch_up(db, TAILQ_FIRST(&db->backlogged));
}

TEST(a_failed_commit_leaves_no_trace_and_a_restart_changes_nothing)
{
	int rounds = getenv("TWHEEL_GUEST") ? 60 : 3000;

	db = rig_open();
	for (int round = 0; round < rounds; round++) {
		uint64_t before = fingerprint();
		int changes = 1 + test_random() % 40;
		int failing = test_random() % 3 ? changes : (int)(test_random() % changes);

		db_read_clock(db);
		for (int i = 0; i < changes; i++) {
			if (i == failing)
				store_fail(db->store, "on purpose");
			change_at_random();
		}
		CHECK_EQ(!db_commit(db), failing == changes);
		if (failing != changes)
			CHECK_EQ(fingerprint(), before);
		if (round % 20 == 19) {
			before = fingerprint();
			db = rig_reopen(db);
			CHECK_EQ(fingerprint(), before);
		}
	}
	rig_discard(db);
}

TEST(the_index_finds_everything_as_it_grows_and_shrinks)
{
	static struct item items[10000];
	struct index index = {};

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		items[i].digest = (struct digest){ { test_random(), i, 0 } };
		index_add(&index, &items[i]);
	}
	CHECK_EQ(index.bucket_count, ARRAY_SIZE(items));
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		CHECK(index_find(&index, &items[i].digest, -1) == &items[i]);
		index_remove(&index, &items[i]);
		CHECK(!index_find(&index, &items[i].digest, -1));
	}
	CHECK_LE(index.capacity, 4096);
	free(index.buckets);
}

static void mark(void *unused, struct item *item)
{
	item->attempt++;
}

TEST(a_scan_reaches_all_that_stay_while_the_index_grows_and_shrinks)
{
	static struct item items[20000];
	const size_t staying = 300;
	struct index index = {};
	size_t count = 0, goal = staying;
	uint32_t cursor = 0;

	do {
		for (; count < goal; count++) {
			items[count].digest.words[0] = count % 3 ? test_random() : 7;
			items[count].is_duplicate = count % 3 == 0;
			items[count].number = count;
			index_add(&index, &items[count]);
		}
		while (count > goal)
			index_remove(&index, &items[--count]);
		cursor = index_scan(&index, cursor, mark, NULL);
		if (test_random() % 200 == 0)
			goal = staying + (goal == staying) * (test_random() % 19000);
	} while (cursor);
	for (size_t i = 0; i < staying; i++)
		CHECK(items[i].attempt);
	for (size_t i = 0; i < count; i += 3)
		CHECK(index_find(&index, &items[0].digest, (int64_t)i - 3) == &items[i]);
	while (count)
		index_remove(&index, &items[--count]);
	index_release(&index);
}
