// SPDX-License-Identifier: MIT
/* Looking at a scheduler's tasks. */
#include <errno.h>

#include "scheduler.h"

void twheel_task_describe(const struct slot *slot, struct twheel_task *task)
{
	*task = (struct twheel_task){
		.handle = slot_handle(slot),
		.callback = slot->callback,
		.arg = slot->arg,
		.deadline_ns = slot->deadline_ns,
		.interval_ns = slot->is_cron ? 0 : slot->interval_ns,
		.cron = slot->is_cron ? twheel_firings_cron(slot->firings) : NULL,
		.clock = slot->clock,
	};
}

int twheel_sched_get(struct twheel_sched *sched, uint64_t handle, struct twheel_task *task)
{
	struct chunk *chunk = sched_chunk(sched, handle);
	int state;

	if (sched_is_inherited(sched))
		return -ECHILD;
	if (!chunk)
		return TWHEEL_ABSENT;
	chunk_lock(chunk);
	state = twheel_chunk_state(chunk, handle);
	if (state == TWHEEL_PENDING && task)
		twheel_task_describe(chunk_find(chunk, handle), task);
	chunk_unlock(chunk);
	return state;
}

/* With every chunk locked at once, so that the sum was true at one instant. */
size_t twheel_sched_count(struct twheel_sched *sched)
{
	size_t count = 0;

	if (!twheel_sched_lock(sched))
		return 0;
	for (uint32_t i = 1; i < sched->nr_chunks; i++)
		chunk_lock(sched->chunks[i]);
	for (uint32_t i = 1; i < sched->nr_chunks; i++) {
		count += sched->chunks[i]->live;
		chunk_unlock(sched->chunks[i]);
	}
	count -= !!sched->last_run;
	twheel_sched_unlock(sched);
	return count;
}

/* The next pending task of a locked chunk from *@index on, which then is past it or the chunk. */
static struct slot *next_pending(struct chunk *chunk, uint64_t *index)
{
	uint32_t end = chunk->live ? chunk->fresh : 0;

	for (uint32_t place = *index - chunk->first_index; place < end; place++) {
		if (slot_is_pending(&chunk->slots[place])) {
			*index = chunk->first_index + place + 1;
			return &chunk->slots[place];
		}
	}
	*index = chunk->first_index + CHUNK_SLOTS;
	return NULL;
}

int twheel_sched_list(struct twheel_sched *sched, uint64_t *cursor, struct twheel_task *tasks,
		      size_t count)
{
	struct chunk *chunk;
	size_t listed = 0;

	if (!count)
		return -EINVAL;
	if (sched_is_inherited(sched))
		return -ECHILD;
	if (*cursor < CHUNK_SLOTS)
		*cursor = CHUNK_SLOTS;
	while (listed < count && *cursor <= UINT32_MAX && (chunk = sched_chunk(sched, *cursor))) {
		struct slot *slot;

		chunk_lock(chunk);
		while (listed < count && (slot = next_pending(chunk, cursor)))
			twheel_task_describe(slot, &tasks[listed++]);
		chunk_unlock(chunk);
	}
	return listed;
}

void twheel_sched_sweep(struct twheel_sched *sched,
			void (*visit)(struct twheel_sched *sched, struct slot *slot, void *context),
			void *context)
{
	uint64_t index = CHUNK_SLOTS;
	struct chunk *chunk;

	while ((chunk = sched_chunk(sched, index))) {
		struct slot *slot;

		chunk_lock(chunk);
		for (int i = 0; i < STEP && (slot = next_pending(chunk, &index)); i++)
			visit(sched, slot, context);
		chunk_unlock(chunk);
		twheel_sched_pause(sched);
	}
}

struct census {
	struct twheel_info *info;
	int64_t now_ns[CLOCKS];
};

static void count_task(struct twheel_sched *sched, struct slot *slot, void *context)
{
	struct census *census = context;

	if (slot->deadline_ns <= census->now_ns[clock_number(slot->clock)])
		census->info->expired++;
	else
		census->info->pending++;
}

static int facade_info(struct twheel *facade, struct twheel_info *info)
{
	struct twheel_sched *sched = (struct twheel_sched *)facade;
	struct census census = { .info = info };
	int error;

	if (!twheel_sched_lock(sched))
		return -ECHILD;
	error = twheel_get_info(sched->queue, info);
	if (!error) {
		info->pending = 0;
		info->expired = 0;
		for (int i = 0; i < CLOCKS; i++)
			census.now_ns[i] = sched_now(sched, clock_id(i));
		twheel_sched_sweep(sched, count_task, &census);
	}
	twheel_sched_unlock(sched);
	return error;
}

/* An error is less than any time. */
static int64_t sooner(int64_t left_ns, struct twheel *queue)
{
	int64_t other_ns = twheel_due_in(queue);

	return other_ns < left_ns ? other_ns : left_ns;
}

static int64_t facade_due_in(struct twheel *facade)
{
	struct twheel_sched *sched = (struct twheel_sched *)facade;
	int64_t left_ns;

	if (!twheel_sched_lock(sched))
		return -ECHILD;
	left_ns = twheel_chores_due_in(sched);
	if (sched->waiting.ringing)
		left_ns = 0;
	if (sched->has_keys || sched->mode == TWHEEL_SCHED_DELAY_QUEUE)
		left_ns = sooner(left_ns, sched->queue);
	if (sched->table)
		left_ns = sooner(left_ns, twheel_table_queue(sched->table));
	if (sched->old_table)
		left_ns = sooner(left_ns, twheel_table_queue(sched->old_table));
	twheel_sched_unlock(sched);
	return left_ns;
}

/* A const queue takes no other calls. */
const struct twheel_backend_ops twheel_sched_facades[] = {
	{ .kind = TWHEEL_BACKEND_KERNEL, .info = facade_info, .due_in = facade_due_in },
	{ .kind = TWHEEL_BACKEND_PROCESS, .info = facade_info, .due_in = facade_due_in },
};
