// SPDX-License-Identifier: MIT
#include "support.h"

static struct twheel *open_with_cells(uint32_t cells)
{
	return open_configured((struct twheel_config){ .cells = cells });
}

static int reset(struct twheel *queue, const struct twheel_cell *cell, int64_t delay_ns)
{
	struct twheel_op op = twheel_op_arm(1, 0, delay_ns);

	return twheel_cell_reset(queue, cell, &op);
}

TEST(cells_are_handed_out_once_and_cleared)
{
	struct twheel *queue = open_with_cells(1000);
	struct twheel_cell cell, same;
	bool taken[1000] = { 0 };

	for (int i = 0; i < 1000; i++) {
		CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
		CHECK(cell.index < 1000 && !taken[cell.index]);
		CHECK_EQ(*cell.deadline_ns, 0);
		taken[cell.index] = true;
		twheel_cell_touch(&cell, cell.index + 1);
	}
	CHECK_EQ(twheel_cell_alloc(queue, &cell), -ENOBUFS);
	CHECK_EQ(twheel_cell_at(queue, 700, &same), 0);
	CHECK_EQ(*same.deadline_ns, 701);
	CHECK_EQ(twheel_cell_free(queue, &same), 0);
	CHECK_EQ(twheel_cell_free(queue, &same), -EINVAL);
	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(cell.index, 700);
	CHECK_EQ(*cell.deadline_ns, 0);
	CHECK_EQ(twheel_cell_at(queue, 1000, &cell), -EINVAL);
	twheel_close(queue);
}

TEST(cells_need_configuring_and_cannot_be_resized)
{
	struct twheel *queue = open_queue();
	struct twheel_cell cell;

	CHECK_EQ(twheel_cell_alloc(queue, &cell), -ENOBUFS);
	CHECK_EQ(twheel_cell_at(queue, 0, &cell), -ENOBUFS);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .cells = TWHEEL_MAX_CELLS }), 0);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .cells = 1 }), -EBUSY);
	CHECK_EQ(twheel_cell_at(queue, TWHEEL_MAX_CELLS - 1, &cell), 0);
	CHECK_EQ(reset(queue, &cell, MS), TWHEEL_ABSENT);
	CHECK_EQ(next_event(queue).deadline_ns, *cell.deadline_ns);
	twheel_close(queue);
}

TEST(cells_touch_only_postpones)
{
	struct twheel *queue = open_with_cells(1);
	struct twheel_cell cell;

	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	for (size_t i = 0; i < ARRAY_SIZE(all_clocks); i++) {
		int64_t start_ns = twheel_now(all_clocks[i]);
		struct twheel_op op = twheel_op_arm_at(1, 0, all_clocks[i], start_ns + 5 * MS);

		CHECK_EQ(twheel_cell_reset(queue, &cell, &op), TWHEEL_ABSENT);
		twheel_cell_touch(&cell, start_ns + 40 * MS);
		twheel_cell_touch(&cell, start_ns + 10 * MS);
		CHECK_GE(twheel_get(queue, 1, &op), TWHEEL_PENDING);
		CHECK_EQ(op.time_ns, start_ns + 40 * MS);
		CHECK_EQ(next_event(queue).deadline_ns, start_ns + 40 * MS);
	}
	twheel_close(queue);
}

TEST(cells_touch_recalls_an_unread_event_and_reset_shortens)
{
	struct twheel *queue = open_with_cells(1);
	struct twheel_event event;
	struct twheel_cell cell;

	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(reset(queue, &cell, MS), TWHEEL_ABSENT);
	wait_until_expired(queue, 1);
	twheel_cell_touch(&cell, monotonic_now() + HOUR);
	CHECK_EQ(twheel_read(queue, &event, 1, 10 * MS), 0);
	CHECK_EQ(reset(queue, &cell, MS), TWHEEL_PENDING);
	CHECK_EQ(next_event(queue).key, 1);
	twheel_close(queue);
}

TEST(cells_reset_that_fails_changes_nothing)
{
	struct twheel_op periodic = twheel_op_arm(1, 0, 0), cancel = twheel_op_cancel(1);
	struct twheel *queue = open_with_cells(1);
	struct twheel_cell cell;
	int64_t before_ns;

	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(reset(queue, &cell, HOUR), TWHEEL_ABSENT);
	before_ns = *cell.deadline_ns;
	periodic.interval_ns = MS;
	CHECK_EQ(twheel_cell_reset(queue, &cell, &periodic), -EINVAL);
	CHECK_EQ(twheel_cell_reset(queue, &cell, &cancel), -EINVAL);
	periodic.interval_ns = 0;
	periodic.flags = TWHEEL_F_IF_ABSENT;
	CHECK_EQ(twheel_cell_reset(queue, &cell, &periodic), -EINVAL);
	CHECK_EQ(*cell.deadline_ns, before_ns);
	CHECK_EQ(info_of(queue).pending, 1);
	twheel_close(queue);
}

static void *churn_cells(void *queue)
{
	for (int i = 0; i < 2000; i++) {
		struct twheel_cell cell;

		CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
		CHECK_EQ(__atomic_exchange_n(cell.deadline_ns, 1, __ATOMIC_RELAXED), 0);
		CHECK_EQ(twheel_cell_free(queue, &cell), 0);
	}
	return NULL;
}

TEST(cells_are_handed_to_one_thread_at_a_time)
{
	struct twheel *queue = open_with_cells(2);
	pthread_t other = start_thread(churn_cells, queue);

	churn_cells(queue);
	join_thread(other);
	twheel_close(queue);
}
