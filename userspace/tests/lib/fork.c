// SPDX-License-Identifier: MIT
/* What TWHEEL_BACKEND_BEST opened refuses a child in the same way on both back ends. */
#include "support.h"

static struct twheel_cell cell;

static void use_inherited(void *queue)
{
	struct twheel_op op = twheel_op_arm(2, 0, HOUR);
	struct twheel_event event;
	struct twheel_info info;
	uint64_t cursor = 0;

	CHECK_EQ(twheel_cancel(queue, 1), -ECHILD);
	CHECK_EQ(twheel_read(queue, &event, 1, TWHEEL_NEVER), -ECHILD);
	CHECK_EQ(twheel_get(queue, 1, NULL), -ECHILD);
	CHECK_EQ(twheel_get_info(queue, &info), -ECHILD);
	CHECK_EQ(twheel_due_in(queue), -ECHILD);
	CHECK_EQ(twheel_list_timers(queue, &cursor, &op, 1), -ECHILD);
	CHECK_EQ(twheel_take_timers(queue, &op, 1), -ECHILD);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .max_timers = 1 }), -ECHILD);
	CHECK_EQ(twheel_cell_reset(queue, &cell, &op), -ECHILD);
	CHECK_EQ(twheel_cell_at(queue, 0, &cell), -ECHILD);
	CHECK_EQ(twheel_cell_free(queue, &cell), -ECHILD);
	CHECK_EQ(twheel_cell_alloc(queue, &cell), -ECHILD);
	twheel_cell_touch(&cell, TWHEEL_NEVER);
	twheel_close(queue);
}

TEST(fork_leaves_the_parents_queue_and_cells_alone)
{
	struct twheel *queues[3];
	struct twheel_op op = twheel_op_arm(1, 0, 20 * MS);

	for (int i = 0; i < 3; i++) {
		queues[i] = open_configured((struct twheel_config){ .cells = 1 });
		CHECK_EQ(twheel_cell_alloc(queues[i], &cell), 0);
	}
	twheel_close(queues[1]);
	CHECK_EQ(twheel_cell_reset(queues[2], &cell, &op), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_inherited, queues[2]));
	CHECK(*cell.deadline_ns != TWHEEL_NEVER);
	CHECK_EQ(next_event(queues[2]).key, 1);
	twheel_close(queues[0]);
	twheel_close(queues[2]);
}
