// SPDX-License-Identifier: MIT
#include "ledger.h"

#include <stdlib.h>

#define BATCH 256

struct ledger *new_ledger(int fd, size_t capacity)
{
	struct ledger *ledger = calloc(1, sizeof(*ledger));

	CHECK(ledger);
	ledger->fd = fd;
	ledger->resolution_ns = info_of(fd).resolution_ns;
	ledger->capacity = capacity;
	ledger->entries = calloc(capacity, sizeof(*ledger->entries));
	CHECK(ledger->entries);
	return ledger;
}

struct ledger *table_ledger(struct table *table)
{
	struct ledger *ledger = new_ledger(table->fd, table->layout.entries);

	ledger->table = table;
	return ledger;
}

void free_ledger(struct ledger *ledger)
{
	free(ledger->entries);
	free(ledger);
}

void ledger_add(struct ledger *ledger, int clock, int64_t deadline_ns)
{
	CHECK(ledger->added < ledger->capacity);
	ledger->entries[ledger->added++] = (struct ledger_entry){ deadline_ns, clock, true, false };
	if (ledger->added - ledger->submitted == BATCH)
		ledger_flush(ledger);
}

static void read_clocks(int64_t times[CLOCK_BOOTTIME + 1])
{
	for (int i = 0; i < CLOCK_COUNT; i++)
		times[all_clocks[i]] = now_on(all_clocks[i]);
}

void ledger_flush(struct ledger *ledger)
{
	struct ledger_entry *entries = ledger->entries + ledger->submitted;
	size_t count = ledger->added - ledger->submitted;
	int64_t after[CLOCK_BOOTTIME + 1];
	struct twheel_op ops[BATCH];

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t key = ledger->submitted++;

		ops[i] = ARM(key, .data = ~key, .time_ns = entries[i].deadline_ns,
			     .clock = entries[i].clock, .flags = TWHEEL_F_ABS);
	}
	if (ledger->table)
		for (size_t i = 0; i < count; i++)
			CHECK_EQ(table_arm(ledger->table, ops[i].key, ops[i].time_ns), 0);
	else
		CHECK_EQ(submit(ledger->fd, ops, count, NULL), count);
	read_clocks(after);
	for (size_t i = 0; i < count; i++)
		entries[i].ordered = entries[i].deadline_ns > after[entries[i].clock];
}

static void record(struct ledger *ledger, const struct twheel_event *event, const int64_t *times)
{
	struct ledger_entry *entry;
	int64_t tick;

	CHECK(event->key < ledger->submitted);
	entry = &ledger->entries[event->key];
	CHECK(entry->outstanding);
	entry->outstanding = false;
	ledger->delivered++;
	CHECK_EQ(event->data, ledger->table ? 0 : ~event->key);
	CHECK_EQ(event->clock, entry->clock);
	CHECK_EQ(event->deadline_ns, entry->deadline_ns);
	CHECK_EQ(event->overruns, 0);
	CHECK_GE(times[entry->clock], entry->deadline_ns);
	if (!entry->ordered)
		return;
	tick = round_up(entry->deadline_ns, ledger->resolution_ns);
	CHECK_GE(times[entry->clock], tick);
	CHECK_GE(tick, ledger->last_tick_ns[entry->clock]);
	ledger->last_tick_ns[entry->clock] = tick;
	if (times[entry->clock] - tick > ledger->worst_lateness_ns)
		ledger->worst_lateness_ns = times[entry->clock] - tick;
}

void ledger_read(struct ledger *ledger, int64_t timeout_ns)
{
	struct twheel_event events[BATCH];
	int64_t times[CLOCK_BOOTTIME + 1];
	int got;

	ledger_flush(ledger);
	if (!readable(ledger->fd, timeout_ns))
		return;
	got = read_events(ledger->fd, events, BATCH);
	read_clocks(times);
	CHECK_GE(got, 1);
	for (int i = 0; i < got; i++)
		record(ledger, &events[i], times);
}

int64_t ledger_settle(struct ledger *ledger)
{
	while (ledger->delivered < ledger->added)
		ledger_read(ledger, TWHEEL_NEVER);
	CHECK_COUNTS(ledger->fd, 0, 0);
	return ledger->worst_lateness_ns;
}
