// SPDX-License-Identifier: MIT
/* Restores a snapshot's timers as the entries of a table. */
#include <errno.h>

#include "../table.h"
#include "snapshot.h"

int twheel_snapshot_check_entries(const struct snapshot *snapshot, const struct twheel_table *table)
{
	const struct twheel_table_layout *layout = &table->layout;

	if (snapshot->config.cells || snapshot->config.max_timers)
		return twheel_snapshot_fail(snapshot, -EINVAL, "sets %s, which a table cannot have",
					    snapshot->config.cells ? "cells" : "max_timers");
	for (const struct twheel_op *op = snapshot->ops; op < snapshot->ops + snapshot->count;
	     op++) {
		if (op->key >= layout->entries)
			return twheel_snapshot_fail(snapshot, -EINVAL,
						    "has timer %llu, and the table has %u entries",
						    (unsigned long long)op->key, layout->entries);
		if (op->clock != layout->clock)
			return twheel_snapshot_fail(
				snapshot, -EINVAL,
				"has a timer on clock %u, and the table is on clock %u", op->clock,
				layout->clock);
		if (op->data || op->interval_ns || op->cell || op->flags & TWHEEL_F_CELL)
			return twheel_snapshot_fail(
				snapshot, -EINVAL,
				"timer %llu has data, a period or a cell, which a table cannot keep",
				(unsigned long long)op->key);
	}
	return 0;
}

int64_t twheel_snapshot_arm_entries(const struct snapshot *snapshot, struct twheel_table *table)
{
	const struct twheel_op *ops = snapshot->ops;
	int64_t created = 0;

	for (size_t i = 0; i < snapshot->count; i++) {
		int before = twheel_table_arm(table, ops[i].key, ops[i].time_ns);

		if (before < 0) {
			while (i--)
				twheel_table_cancel(table, ops[i].key);
			return before;
		}
		created += before == TWHEEL_ABSENT;
	}
	return created;
}
