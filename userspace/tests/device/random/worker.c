// SPDX-License-Identifier: MIT
#include "worker.h"

#include <sched.h>

#include "../support/signals.h"

static bool one_in(int count)
{
	return !random_below(count);
}

/* From 1 to @most, and small as often as large. */
static int64_t random_size(int64_t most)
{
	return 1 + (random_below(most) >> random_below(64 - __builtin_clzll(most)));
}

static int64_t random_delay(void)
{
	switch (random_below(10)) {
	case 0:
		return -random_size(SEC) + 1;
	case 1:
		return FAR + random_size(1LL << 61);
	case 2:
		return FAR + random_below(SEC);
	case 3:
		/* Now and then past the innermost level of the default wheel. */
		return random_below(one_in(4) ? 700 * MSEC : 60 * MSEC);
	default:
		return random_below(5 * MSEC);
	}
}

static struct twheel_op random_arm(uint32_t slot)
{
	int clock_index = random_below(CLOCK_COUNT);
	struct twheel_op op = ARM(key_of(slot), .time_ns = random_delay(),
				  .clock = all_clocks[clock_index]);

	if (one_in(2)) {
		op.flags = TWHEEL_F_ABS;
		op.time_ns += now_on(op.clock);
	} else if (op.clock == CLOCK_REALTIME) {
		clock_index = 0;
	}
	if (one_in(50))
		op.time_ns = TWHEEL_NEVER;
	if (one_in(4))
		op.flags |= one_in(2) ? TWHEEL_F_IF_ABSENT : TWHEEL_F_IF_PRESENT;
	if (one_in(5)) {
		op.flags |= TWHEEL_F_CELL;
		op.cell = random_below(CELLS / CLOCK_COUNT) * CLOCK_COUNT + clock_index;
	} else if (one_in(12) && slot >= CONTESTED_KEYS) {
		/* Long enough that the count of overruns cannot saturate. */
		op.interval_ns = USEC + random_size(30 * MSEC);
	}
	return op;
}

static void spoil(struct twheel_op *op)
{
	switch (random_below(6)) {
	case 0:
		op->opcode = one_in(2) ? 0 : 3 + random_below(253);
		break;
	case 1:
		op->clock = one_in(2) ? 2 + random_below(5) : 8 + random_below(248);
		break;
	case 2:
		op->flags |= 1 << (4 + random_below(12));
		break;
	case 3:
		op->flags |= TWHEEL_F_IF_ABSENT | TWHEEL_F_IF_PRESENT;
		break;
	case 4:
		op->interval_ns = -random_size(INT64_MAX);
		break;
	default:
		op->cell = CELLS - 1 + random_size(INT32_MAX);
	}
}

static uint32_t random_slot(const struct worker *worker)
{
	return one_in(16) ? random_below(CONTESTED_KEYS) :
			    worker->first_key + random_below(worker->keys);
}

static void submit_some(struct worker *worker, struct model *model)
{
	int count = random_size(MAX_CALL), invalid = one_in(8) ? random_below(count) : count;
	struct twheel_op ops[MAX_CALL];

	for (int i = 0; i < count; i++) {
		uint32_t slot = random_slot(worker);

		ops[i] = random_below(100) < worker->cancel_percent ? CANCEL(key_of(slot)) :
								      random_arm(slot);
		if (i == invalid)
			spoil(&ops[i]);
	}
	model_submit(model, ops, count, invalid);
	worker->operations -= count;
}

static void change_entries(struct worker *worker)
{
	for (int count = random_size(2 * MAX_CALL); count; count--) {
		uint32_t slot = random_slot(worker);
		int64_t delay = slot < CONTESTED_KEYS ? random_below(3 * MSEC) : random_delay();

		if (random_below(100) < worker->cancel_percent)
			entries_cancel(worker->entries, slot);
		else
			entries_arm(worker->entries, slot, now_on(worker->entries->clock) + delay,
				    one_in(4));
	}
}

static void use_the_table(struct worker *worker)
{
	struct twheel *queue = twheel_table_queue(worker->entries->table);

	if (one_in(16) && twheel_get_backend(queue) == TWHEEL_BACKEND_KERNEL)
		CHECK_EQ(set_async(twheel_fd(queue), one_in(2)), 0);
	else if (one_in(8))
		entries_get(worker->entries, worker->first_key + random_below(worker->keys));
	else if (one_in(2))
		entries_read(worker->entries, random_size(MAX_CALL),
			     one_in(3) ? random_size(3 * MSEC) : 0);
	else
		change_entries(worker);
}

static void touch_a_cell(struct model *model)
{
	int index = random_below(CELLS);

	twheel_cell_touch(&model->cells[index],
			  now_on(all_clocks[index % CLOCK_COUNT]) + random_size(30 * MSEC));
}

static void check_cap(struct model *model)
{
	struct twheel_info info;

	CHECK_EQ(twheel_get_info(model->queue, &info), 0);
	CHECK(info.pending <= MAX_KEYS && info.expired <= MAX_KEYS);
	CHECK(info.pending + info.expired <= model->max_timers);
}

/* Leaves the queue empty more often than not, so that it can move to another CPU. */
static void take_everything(struct model *model)
{
	for (int i = 0; i < 4; i++)
		model_take(model, MAX_CALL);
}

static void change_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(random_below(cpu_count()), &set);
	/* A container may not allow that CPU. */
	CHECK(!sched_setaffinity(0, sizeof(set), &set) || errno == EINVAL);
}

static void take_a_step(struct worker *worker)
{
	int queue = random_below(QUEUES), choice = random_below(260);
	struct model *model = worker->models[queue];

	if (choice < 80)
		submit_some(worker, model);
	else if (choice < 125)
		model_read(model, &worker->readers[queue], random_size(MAX_CALL),
			   one_in(3) ? random_size(3 * MSEC) : 0);
	else if (choice < 145)
		model_get(model, worker->first_key + random_below(worker->keys));
	else if (choice < 165)
		touch_a_cell(model);
	else if (choice < 170)
		check_cap(model);
	else if (choice < 173)
		model_list(model, worker->first_key, worker->first_key + worker->keys);
	else if (choice < 177 && worker->has_a_peak)
		model_take(model, 1);
	else if (choice < 176)
		model_take(model, random_size(MAX_CALL / 4));
	else if (choice < 177)
		take_everything(model);
	else if (choice < 180)
		worker->cancel_percent = one_in(3) ? 90 : random_below(40);
	else if (choice < 184)
		change_cpu();
	else if (choice < 244)
		use_the_table(worker);
	else if (twheel_get_backend(model->queue) == TWHEEL_BACKEND_KERNEL)
		make_raw_call(model);
}

/* Arms all of its keys, or cancels all but a few. */
static void sweep(struct worker *worker, struct model *model, bool arming)
{
	struct twheel_op ops[MAX_CALL];
	int count = 0;

	for (uint32_t i = 0; i < worker->keys; i++) {
		uint64_t key = key_of(worker->first_key + i);

		if (arming || !one_in(40))
			ops[count++] = arming ? ARM(key, .time_ns = 2 * FAR) : CANCEL(key);
		if (count == MAX_CALL || (count && i == worker->keys - 1)) {
			model_submit(model, ops, count, count);
			count = 0;
		}
	}
}

static void live_through_a_peak(struct worker *worker)
{
	struct worker calm = *worker;

	for (int step = 0; step < 2 * QUEUES; step++)
		sweep(worker, worker->models[step % QUEUES], step < QUEUES);
	/* The other keys must be found unharmed afterwards. */
	calm.keys = 20;
	for (int step = 0; step < 500; step++) {
		take_a_step(&calm);
		sleep_for(random_below(10 * MSEC));
	}
}

long run_worker(struct task *task)
{
	struct worker *worker = task->context;

	if (worker->has_a_peak)
		live_through_a_peak(worker);
	while (worker->operations > 0)
		take_a_step(worker);
	return 0;
}
