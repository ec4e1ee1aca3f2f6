// SPDX-License-Identifier: MIT
#include "model.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Multiplying by one undoes multiplying by the other. */
#define SCATTER 0x9e3779b97f4a7c15ULL
#define GATHER 0xf1de83e19937733dULL

uint64_t key_of(uint32_t slot)
{
	return slot * SCATTER;
}

uint32_t slot_of(uint64_t key)
{
	CHECK(key * GATHER < MAX_KEYS);
	return key * GATHER;
}

struct twheel_config random_resolution(void)
{
	switch (random_below(4)) {
	case 0:
		return CONFIG(.resolution_ns = random_below(20 * MSEC));
	case 1:
		return CONFIG(.resolution_ns = random_below(2 * MSEC) >> random_below(8),
			      .flags = TWHEEL_CONFIG_FINE);
	default:
		return CONFIG();
	}
}

enum twheel_backend backend_under_test(void)
{
	enum twheel_backend backend;
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_BEST, 0), 0);
	backend = twheel_get_backend(queue);
	twheel_close(queue);
	return backend;
}

struct model *model_new(void)
{
	struct twheel_config config = random_resolution();
	struct model *model = mmap(NULL, sizeof(*model), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t shared;
	struct twheel_info info;

	CHECK(model != MAP_FAILED);
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	CHECK_EQ(pthread_mutex_init(&model->lock, &shared), 0);
	CHECK_EQ(twheel_open(&model->queue, backend_under_test(), 0), 0);
	config.cells = CELLS;
	if (!random_below(4))
		config.max_timers = 1 + random_below(300);
	CHECK_EQ(twheel_configure(model->queue, &config), 0);
	CHECK_EQ(twheel_get_info(model->queue, &info), 0);
	model->resolution_ns = info.resolution_ns;
	model->max_timers = info.max_timers;
	for (int i = 0; i < CELLS; i++)
		CHECK_EQ(twheel_cell_at(model->queue, i, &model->cells[i]), 0);
	model->armings_used = 1;
	return model;
}

void model_free(struct model *model)
{
	twheel_close(model->queue);
	CHECK(!munmap(model, sizeof(*model)));
}

/* Takes the lock, which the caller releases. */
static struct instant lock_and_look(struct model *model)
{
	struct instant instant;

	for (int c = 0; c < CLOCK_COUNT; c++)
		instant.on[all_clocks[c]] = now_on(all_clocks[c]);
	for (int i = 0; i < CELLS; i++)
		instant.cells[i] = __atomic_load_n(model->cells[i].deadline_ns, __ATOMIC_SEQ_CST);
	pthread_mutex_lock(&model->lock);
	instant.retired = model->retired;
	return instant;
}

static void unlock(struct model *model)
{
	pthread_mutex_unlock(&model->lock);
}

static struct instant look(struct model *model)
{
	struct instant instant = lock_and_look(model);

	unlock(model);
	return instant;
}

static int64_t later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static int64_t deadline_after(const struct arming *arming, const struct instant *instant)
{
	int64_t deadline;

	if (arming->op.flags & TWHEEL_F_ABS)
		return arming->op.time_ns;
	if (__builtin_add_overflow(instant->on[arming->clock], arming->op.time_ns, &deadline))
		return TWHEEL_NEVER;
	return deadline;
}

static void retire(struct model *model, struct arming *arming)
{
	CHECK(!arming->retired);
	arming->retired = ++model->retired;
}

static void consume(struct model *model, struct arming *arming)
{
	retire(model, arming);
	arming->consumed = true;
	if (arming->slot < CONTESTED_KEYS)
		model->balance[arming->slot]--;
}

/* A call that ended at @after found an owned key in @state. */
static void observe(struct model *model, uint32_t slot, int state, const struct instant *before,
		    const struct instant *after)
{
	struct arming *arming = &model->armings[model->held[slot]];

	if (state == TWHEEL_ABSENT) {
		arming->missed = model->held[slot];
		model->held[slot] = 0;
		return;
	}
	CHECK(model->held[slot]);
	CHECK(!arming->retired || arming->retired > before->retired);
	if (state == TWHEEL_EXPIRED)
		CHECK_GE(after->on[arming->clock], arming->earliest);
	else
		CHECK(state == TWHEEL_PENDING && !arming->due_when_armed);
}

static void begin_arming(struct model *model, struct twheel_op *op, const struct instant *before)
{
	struct arming *arming = &model->armings[model->armings_used];
	bool is_delay = !(op->flags & TWHEEL_F_ABS);

	CHECK(model->armings_used < MAX_ARMINGS);
	op->data = model->armings_used++;
	arming->op = *op;
	arming->slot = slot_of(op->key);
	arming->clock = is_delay && op->clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : op->clock;
	arming->earliest = deadline_after(arming, before);
	arming->latest = is_delay ? TWHEEL_NEVER : op->time_ns;
}

static void end_arming(struct arming *arming, const struct instant *before,
		       const struct instant *after)
{
	bool plain = !arming->op.interval_ns && !(arming->op.flags & TWHEEL_F_CELL);

	arming->latest = deadline_after(arming, after);
	arming->due_when_armed = plain && arming->earliest <= before->on[arming->clock];
	arming->ordered = plain && arming->earliest > after->on[arming->clock];
}

static void apply_result(struct model *model, const struct twheel_op *op, int state,
			 const struct instant *before, const struct instant *after)
{
	bool is_arm = op->opcode == TWHEEL_OP_ARM, existed = state != TWHEEL_ABSENT;
	bool skipped = op->flags & (existed ? TWHEEL_F_IF_ABSENT : TWHEEL_F_IF_PRESENT);
	uint32_t slot = slot_of(op->key);

	if (is_arm && skipped)
		retire(model, &model->armings[op->data]);
	else if (is_arm)
		end_arming(&model->armings[op->data], before, after);
	if (slot < CONTESTED_KEYS) {
		model->balance[slot] += skipped ? 0 : is_arm - existed;
		return;
	}
	observe(model, slot, state, before, after);
	if (skipped)
		return;
	if (existed)
		retire(model, &model->armings[model->held[slot]]);
	model->held[slot] = op->data;
}

void model_submit(struct model *model, struct twheel_op *ops, int count, int invalid)
{
	struct instant before = lock_and_look(model), after;
	int valid = invalid < count ? invalid : count, result, applied;
	int32_t results[MAX_CALL];

	for (int i = 0; i < valid; i++)
		if (ops[i].opcode == TWHEEL_OP_ARM)
			begin_arming(model, &ops[i], &before);
	unlock(model);
	result = twheel_apply_many(model->queue, ops, count, results);
	after = lock_and_look(model);
	applied = result < 0 ? 0 : result;
	CHECK_LE(applied, valid);
	CHECK_EQ(result, applied ? applied : results[0]);
	for (int i = 0; i < applied; i++)
		apply_result(model, &ops[i], results[i], &before, &after);
	if (applied < valid) {
		const struct twheel_op *op = &ops[applied];

		CHECK_EQ(results[applied], -ENOSPC);
		CHECK(model->max_timers != UINT64_MAX);
		CHECK(op->opcode == TWHEEL_OP_ARM && !(op->flags & TWHEEL_F_IF_PRESENT));
		if (slot_of(op->key) >= CONTESTED_KEYS)
			observe(model, slot_of(op->key), TWHEEL_ABSENT, &before, &after);
	} else if (applied < count) {
		CHECK_EQ(results[applied], -EINVAL);
	}
	for (int i = applied; i < valid; i++)
		if (ops[i].opcode == TWHEEL_OP_ARM)
			retire(model, &model->armings[ops[i].data]);
	unlock(model);
}

/* What an event and a listed timer have in common. */
static struct arming *identify(struct model *model, const struct twheel_event *seen,
			       const struct instant *before, const struct instant *after)
{
	int64_t earliest, latest;
	struct arming *arming;

	CHECK(seen->data && seen->data < model->armings_used);
	arming = &model->armings[seen->data];
	CHECK_EQ(seen->key, arming->op.key);
	CHECK_EQ(seen->clock, arming->clock);
	CHECK(!arming->retired || arming->retired > before->retired);
	earliest = arming->earliest;
	latest = arming->latest;
	if (arming->op.flags & TWHEEL_F_CELL) {
		earliest = later(earliest, before->cells[arming->op.cell]);
		latest = later(latest, after->cells[arming->op.cell]);
	} else if (arming->op.interval_ns) {
		if (earliest == latest)
			CHECK_EQ((seen->deadline_ns - earliest) % arming->op.interval_ns, 0);
		latest = later(latest, after->on[arming->clock] + arming->op.interval_ns);
	}
	CHECK_GE(seen->deadline_ns, earliest);
	CHECK_LE(seen->deadline_ns, latest);
	return arming;
}

static void count_periods(struct arming *arming, const struct twheel_event *event,
			  const struct instant *after)
{
	int64_t last = event->deadline_ns + event->overruns * arming->op.interval_ns;

	CHECK_LE(last, after->on[arming->clock]);
	if (!arming->periods || event->deadline_ns < arming->first_read)
		arming->first_read = event->deadline_ns;
	arming->last_read = later(arming->last_read, last);
	arming->periods += event->overruns + 1ULL;
}

int model_read(struct model *model, struct reader *reader, int count, int64_t timeout_ns)
{
	struct instant before = look(model), after;
	struct twheel_event events[MAX_CALL];
	int got = twheel_read(model->queue, events, count, timeout_ns);

	after = lock_and_look(model);
	CHECK(got >= 0 && got <= count);
	for (const struct twheel_event *event = events; event < events + got; event++) {
		struct arming *arming = identify(model, event, &before, &after);
		int64_t tick = round_up(event->deadline_ns, model->resolution_ns);

		CHECK_GE(after.on[event->clock], arming->ordered ? tick : event->deadline_ns);
		if (arming->ordered) {
			CHECK_GE(tick, reader->tick[event->clock]);
			reader->tick[event->clock] = tick;
		}
		if (arming->op.interval_ns) {
			count_periods(arming, event, &after);
		} else {
			CHECK_EQ(event->overruns, 0);
			consume(model, arming);
		}
	}
	unlock(model);
	return got;
}

static struct arming *identify_op(struct model *model, const struct twheel_op *op,
				  const struct instant *before, const struct instant *after)
{
	struct twheel_event seen = { op->key, op->data, op->time_ns, .clock = op->clock };
	struct arming *arming = identify(model, &seen, before, after);

	CHECK_EQ(op->opcode, TWHEEL_OP_ARM);
	CHECK_EQ(op->flags, TWHEEL_F_ABS | (arming->op.flags & TWHEEL_F_CELL));
	CHECK_EQ(op->interval_ns, arming->op.interval_ns);
	CHECK_EQ(op->cell, arming->op.cell);
	return arming;
}

void model_take(struct model *model, int count)
{
	struct instant before = look(model), after;
	struct twheel_op ops[MAX_CALL];
	int taken = twheel_take_timers(model->queue, ops, count);

	after = lock_and_look(model);
	CHECK(taken >= 0 && taken <= count);
	for (int i = 0; i < taken; i++)
		consume(model, identify_op(model, &ops[i], &before, &after));
	unlock(model);
}

int model_get(struct model *model, uint32_t slot)
{
	struct instant before = look(model), after;
	struct twheel_op op;
	int state = twheel_get(model->queue, key_of(slot), &op);

	after = lock_and_look(model);
	observe(model, slot, state, &before, &after);
	if (state != TWHEEL_ABSENT)
		CHECK(identify_op(model, &op, &before, &after) ==
		      &model->armings[model->held[slot]]);
	unlock(model);
	return state;
}

int model_list(struct model *model, uint32_t first, uint32_t end)
{
	int step = MAX_CALL / 4 + random_below(MAX_CALL * 3 / 4), written, total = 0;
	bool seen[MAX_KEYS] = { false };
	struct twheel_op ops[MAX_CALL];
	uint64_t cursor = 0;

	do {
		struct instant before = look(model), after;

		written = twheel_list_timers(model->queue, &cursor, ops, step);
		after = lock_and_look(model);
		CHECK(written >= 0 && written <= step);
		for (int i = 0; i < written; i++)
			seen[identify_op(model, &ops[i], &before, &after)->slot] = true;
		for (uint32_t slot = first; !written && slot < end; slot++)
			if (!seen[slot])
				observe(model, slot, TWHEEL_ABSENT, &before, &after);
		unlock(model);
		total += written;
	} while (written);
	return total;
}

static void cancel_slot(struct model *model, uint32_t slot)
{
	model_submit(model, &CANCEL(key_of(slot)), 1, 1);
}

static void await_near_timers(struct model *model, uint32_t keys)
{
	struct reader reader = { { 0 } };

	for (uint32_t slot = 0; slot < keys; slot++)
		if (slot < CONTESTED_KEYS || model->armings[model->held[slot]].op.interval_ns)
			cancel_slot(model, slot);
	for (uint32_t slot = CONTESTED_KEYS; slot < keys; slot++) {
		const struct arming *arming = &model->armings[model->held[slot]];

		if (!model->held[slot] || arming->earliest > now_on(arming->clock) + FAR / 2)
			continue;
		while (!arming->consumed) {
			int64_t start = now();

			model_read(model, &reader, MAX_CALL, PATIENCE);
			if (now() - start >= PATIENCE)
				FAIL("timer %u, or its wake-up, was lost", model->held[slot]);
		}
	}
}

void model_audit(struct model *model, uint32_t keys)
{
	struct twheel_info info;
	int pending = 0;

	await_near_timers(model, keys);
	for (uint32_t slot = CONTESTED_KEYS; slot < keys; slot++)
		pending += model->held[slot] && model_get(model, slot) != TWHEEL_ABSENT;
	CHECK_EQ(twheel_get_info(model->queue, &info), 0);
	CHECK_EQ(info.pending, pending);
	CHECK_EQ(info.expired, 0);
	CHECK_EQ(model_list(model, CONTESTED_KEYS, keys), pending);
	for (int slot = 0; slot < CONTESTED_KEYS; slot++)
		CHECK_EQ(model->balance[slot], 0);
	for (uint32_t number = 1; number < model->armings_used; number++) {
		const struct arming *arming = &model->armings[number];

		if (arming->missed && !arming->consumed)
			FAIL("timer %u vanished", number);
		if (!arming->periods)
			continue;
		CHECK_LE(arming->first_read, arming->latest);
		CHECK_EQ(arming->last_read - arming->first_read,
			 (arming->periods - 1) * arming->op.interval_ns);
	}
}
