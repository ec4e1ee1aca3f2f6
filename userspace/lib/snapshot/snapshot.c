// SPDX-License-Identifier: MIT
/* Copies a queue's timers and settings into a struct snapshot, and back. */
#include "snapshot.h"

#include <errno.h>
#include <stdlib.h>

#include "../backend.h"

/* The number of timers in each call. It limits how long other users of the queue wait. */
#define CHUNK 1024

static int list_all(struct twheel *queue, struct snapshot *snapshot, size_t expected)
{
	uint64_t cursor = 0;
	size_t capacity = 0;
	int listed;

	do {
		if (snapshot->count + CHUNK > capacity) {
			struct twheel_op *moved;

			capacity = capacity ? capacity * 2 : expected + CHUNK;
			moved = reallocarray(snapshot->ops, capacity, sizeof(*moved));
			if (!moved)
				return -ENOMEM;
			snapshot->ops = moved;
		}
		listed = twheel_list_timers(queue, &cursor, snapshot->ops + snapshot->count, CHUNK);
		if (listed > 0)
			snapshot->count += listed;
	} while (listed > 0);
	return listed;
}

/* Returns the settings that differ from the defaults, which may change with the next module. */
static struct twheel_config chosen_settings(const struct twheel_info *info)
{
	return (struct twheel_config){
		.resolution_ns = info->resolution_ns == info->tick_ns ? 0 : info->resolution_ns,
		.max_timers = info->max_timers == UINT64_MAX ? 0 : info->max_timers,
		.cells = info->cells,
		.flags = info->resolution_ns < info->tick_ns ? TWHEEL_CONFIG_FINE : 0,
	};
}

int64_t twheel_save(struct twheel *queue, const char *path, char *why, size_t why_size)
{
	struct snapshot snapshot = { .path = path, .why = why, .why_size = why_size };
	struct twheel_info info;
	int error = twheel_get_info(queue, &info);

	if (!error)
		error = list_all(queue, &snapshot, info.pending + info.expired);
	if (error) {
		twheel_snapshot_fail(&snapshot, error, "cannot list the timers: %s",
				     twheel_strerror(error));
	} else {
		snapshot.config = chosen_settings(&info);
		twheel_snapshot_record_clocks(&snapshot, queue);
		error = twheel_snapshot_write(&snapshot);
	}
	free(snapshot.ops);
	return error ? error : (int64_t)snapshot.count;
}

static int by_clock_and_deadline(const void *left, const void *right)
{
	const struct twheel_op *a = left, *b = right;

	if (a->clock != b->clock)
		return a->clock - b->clock;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Returns how many timers it created, or an error. */
static int64_t arm_keys(struct twheel *queue, const struct snapshot *snapshot)
{
	int32_t before[CHUNK];
	int64_t created = 0;

	for (size_t done = 0; done < snapshot->count;) {
		size_t left = snapshot->count - done;
		int applied = twheel_apply_many(queue, snapshot->ops + done,
						left < CHUNK ? left : CHUNK, before);

		if (applied < 0)
			return applied;
		/* A queue that changed while it was saved may have listed a key twice. */
		for (int i = 0; i < applied; i++)
			created += before[i] == TWHEEL_ABSENT;
		done += applied;
	}
	return twheel_cells_claim(queue, snapshot->ops, snapshot->count) ?: created;
}

/* A saved setting applies only where the queue has the default. */
static int64_t configure_and_arm(struct twheel *queue, const struct twheel_info *info,
				 struct snapshot *snapshot)
{
	struct twheel_config own = chosen_settings(info);
	struct twheel_config undo = { .resolution_ns = info->resolution_ns, .flags = own.flags };
	struct twheel_config geometry = {
		.resolution_ns = own.resolution_ns ? 0 : snapshot->config.resolution_ns,
		.cells = own.cells ? 0 : snapshot->config.cells,
		.flags = own.resolution_ns ? 0 : snapshot->config.flags,
	};
	struct twheel_config limit = {
		.max_timers = own.max_timers ? 0 : snapshot->config.max_timers,
	};
	int64_t result = twheel_configure(queue, &geometry);

	if (result)
		return result;
	/* Overdue timers expire as they are armed, so arm them in order of deadline. */
	qsort(snapshot->ops, snapshot->count, sizeof(*snapshot->ops), by_clock_and_deadline);
	if (queue->table)
		return twheel_snapshot_arm_entries(snapshot, queue->table);
	result = arm_keys(queue, snapshot);
	/* A failed restore leaves the queue empty. */
	while (result < 0 && twheel_take_timers(queue, snapshot->ops, snapshot->count) > 0)
		;
	/* max_timers is set last, because it may have been lowered below the number of timers. */
	twheel_configure(queue, result < 0 ? &undo : &limit);
	return result;
}

static int check_fit(const struct twheel *queue, const struct twheel_info *info,
		     const struct snapshot *snapshot)
{
	if (info->pending || info->expired)
		return twheel_snapshot_fail(snapshot, -EBUSY, "the queue is not empty");
	if (queue->table)
		return twheel_snapshot_check_entries(snapshot, queue->table);
	if (info->cells && info->cells < snapshot->config.cells)
		return twheel_snapshot_fail(snapshot, -EINVAL,
					    "needs %u cells, and the queue has %u",
					    snapshot->config.cells, info->cells);
	return 0;
}

static int64_t restore_into(struct twheel *queue, struct snapshot *snapshot, unsigned int flags)
{
	struct twheel_info info;
	int64_t result = twheel_get_info(queue, &info);

	if (!result) {
		result = check_fit(queue, &info, snapshot);
		if (result)
			return result;
		twheel_snapshot_rebase(snapshot, queue, flags & TWHEEL_RESTORE_PAUSED);
		result = configure_and_arm(queue, &info, snapshot);
	}
	if (result == -EBUSY && queue->table)
		twheel_snapshot_fail(snapshot, result,
				     "has another resolution, which a used table cannot take");
	else if (result < 0)
		twheel_snapshot_fail(snapshot, result, "cannot restore its %zu timers: %s",
				     snapshot->count, twheel_strerror(result));
	return result;
}

int64_t twheel_restore(struct twheel *queue, const char *path, unsigned int flags, char *why,
		       size_t why_size)
{
	struct snapshot snapshot = { .path = path, .why = why, .why_size = why_size };
	int64_t result;

	if (flags & ~TWHEEL_RESTORE_PAUSED)
		return twheel_snapshot_fail(&snapshot, -EINVAL, "unknown flags %#x", flags);
	result = twheel_snapshot_read(&snapshot);
	if (!result)
		result = restore_into(queue, &snapshot, flags);
	free(snapshot.ops);
	return result;
}
