// SPDX-License-Identifier: MIT
/* A libFuzzer target for the core's tables. It plays the program, and the entries are the model. */
#include "world.h"

/* Enough to fill the inbox, to cross pages, and for far deadlines to be guessed at. */
#define ENTRIES 700

static struct twheel_table_state *table;
static struct twheel_entry *entries;
static unsigned int next_place;

static s64 now(void)
{
	return world.now[table->clock];
}

static void arm_entry(u32 number, s64 deadline)
{
	struct twheel_entry *entry = &entries[number];
	u32 *place;

	entry->deadline_ns = deadline;
	if (entry->watch_ns && entry->watch_ns <= deadline)
		return;
	place = &table->front->inbox[next_place++ % TWHEEL_INBOX_SIZE];
	if (*place)
		twheel_table_flush(world.queue, deadline);
	REQUIRE(!*place);
	*place = number + 1;
	if (deadline < table->front->header.look_by_ns)
		twheel_table_flush(world.queue, deadline);
}

/* Arms or cancels a run of entries, with deadlines in steps. */
static void change(void)
{
	unsigned int how = byte(), number = byte() * 3, count = how & 1 ? byte() * 2 : 1;
	s64 deadline = now() + (how & 8 ? span(41) :
				how & 6 ? span(2) :
					  -span(20)),
	    step = (int)byte() - 128;

	step *= 1LL << byte() % 16;
	if (how >> 4 == 15)
		deadline = TWHEEL_NEVER - byte();
	for (; count--; deadline = twheel_time_add(deadline, step))
		if (how >> 4 < 3)
			entries[number++ % ENTRIES].deadline_ns = 0;
		else
			arm_entry(number++ % ENTRIES, max(deadline, 1));
}

static void run_wheel(void)
{
	twheel_host_run(&world.host, table->clock, now(), byte() + 1);
}

/* What a reader does whom the alarm has woken. */
static void read_all(void)
{
	static s64 armed[ENTRIES];
	struct twheel_event event;
	struct iov_iter to;

	for (int number = 0; number < ENTRIES; number++)
		armed[number] = entries[number].deadline_ns;
	while (twheel_host_next(&world.host, table->clock) <= now())
		twheel_host_run(&world.host, table->clock, now(), INT_MAX);
	while (to = (struct iov_iter){ (char *)&event, sizeof(event) },
	       twheel_queue_read(world.queue, &to)) {
		REQUIRE(event.deadline_ns == armed[event.key] && event.deadline_ns <= now());
		armed[event.key] = 0;
	}
	for (int number = 0; number < ENTRIES; number++) {
		REQUIRE(entries[number].deadline_ns == armed[number]);
		REQUIRE(!armed[number] || due_time(armed[number]) > now());
	}
}

static void check_alarm(void)
{
	s64 alarm = twheel_host_next(&world.host, table->clock);

	for (int number = 0; !twheel_queue_ready(world.queue) && number < ENTRIES; number++)
		REQUIRE(!entries[number].deadline_ns ||
			alarm <= due_time(entries[number].deadline_ns));
}

/* Lands on the next alarm, where a timer that was hashed a tick late would show. */
static void sleep_to_alarm(void)
{
	s64 alarm = twheel_host_next(&world.host, table->clock);

	if (alarm > now() && alarm < TWHEEL_NEVER / 4)
		world.now[table->clock] = alarm;
	read_all();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static void (*const steps[])(void) = {
		change, change, change, move_clocks, run_wheel, read_all, sleep_to_alarm,
	};
	static char mapping[PAGE_SIZE + ENTRIES * sizeof(*entries)] __aligned(PAGE_SIZE);
	struct twheel_table_layout layout = { .version = TWHEEL_TABLE_VERSION, .entries = ENTRIES };
	struct twheel_config config = {};

	begin_world(data, size);
	layout.clock = twheel_clock_id(byte() % TWHEEL_CLOCKS);
	config.resolution_ns = byte() % 8 * TICK_NS;
	memset(mapping, 0, sizeof(mapping));
	REQUIRE(!twheel_queue_configure(world.queue, &config));
	REQUIRE(!twheel_table_setup(world.queue, &layout, mapping));
	REQUIRE(!twheel_table_reserve(world.queue, 0, ENTRIES));
	table = world.queue->table;
	entries = twheel_table_entry(table, 0);
	next_place = 0;
	while (world.input < world.end) {
		steps[byte() % (sizeof(steps) / sizeof(*steps))]();
		check_alarm();
	}
	twheel_queue_destroy(world.queue);
	return 0;
}
