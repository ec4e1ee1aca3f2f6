// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "turn.h"

/* Children that have just come due go first, but the ring gets one turn after this many. */
#define MOST_NEWCOMERS 64

void twheel_turn_init(struct twheel_turn *turn, struct twheel_turn *parent,
		      struct twheel_lane *lane)
{
	*turn = (struct twheel_turn){ .parent = parent,
				      .lane = lane,
				      .node.expires = TWHEEL_NEVER };
	timerqueue_init(&turn->node);
	timerqueue_init_head(&turn->waiting);
	INIT_LIST_HEAD(&turn->ready);
}

/* When the first of its children has work. */
s64 twheel_turn_next(struct twheel_turn *turn)
{
	struct timerqueue_node *first = timerqueue_getnext(&turn->waiting);

	if (!list_empty(&turn->ready))
		return TWHEEL_TURN_READY;
	return first ? first->expires : TWHEEL_NEVER;
}

/* The leaf that waits with the earliest time, or NULL if there is none or some are ready. */
struct twheel_turn *twheel_turn_first(struct twheel_turn *turn)
{
	while (!turn->lane) {
		struct timerqueue_node *first = timerqueue_getnext(&turn->waiting);

		if (!first || !list_empty(&turn->ready))
			return NULL;
		turn = container_of(first, struct twheel_turn, node);
	}
	return turn;
}

static void requeue_turn(struct twheel_turn *turn, s64 time)
{
	if (turn->node.expires == TWHEEL_TURN_READY)
		list_del(&turn->link);
	else if (turn->node.expires != TWHEEL_NEVER)
		timerqueue_del(&turn->parent->waiting, &turn->node);
	turn->node.expires = time;
	if (time == TWHEEL_TURN_READY)
		list_add_tail(&turn->link, &turn->parent->ready);
	else if (time != TWHEEL_NEVER)
		timerqueue_add(&turn->parent->waiting, &turn->node);
}

/*
 * Says when @turn has work, and tells its ancestors. One that still has work by @now stays in its
 * ring: among the waiting, its old time would put it ahead of all who came due since.
 */
void twheel_turn_end(struct twheel_turn *turn, s64 time, s64 now)
{
	for (; turn->parent && time != turn->node.expires; turn = turn->parent) {
		requeue_turn(turn, time);
		time = twheel_turn_next(turn->parent);
		if (time <= now)
			time = TWHEEL_TURN_READY;
	}
}

/*
 * Returns the leaf whose turn it is, which the caller must end unless it has more work, or NULL if none has work.
 * @jumped is set if it went ahead of others, and so should have only a short turn.
 */
struct twheel_turn *twheel_turn_pick(struct twheel_turn *root, s64 now, bool *jumped)
{
	struct twheel_turn *turn = root;

	while (!turn->lane) {
		struct timerqueue_node *first = timerqueue_getnext(&turn->waiting);
		bool ring = !list_empty(&turn->ready);

		if (first && first->expires <= now && (!ring || turn->newcomers < MOST_NEWCOMERS)) {
			turn->newcomers = ring ? turn->newcomers + 1 : 0;
			turn = container_of(first, struct twheel_turn, node);
			requeue_turn(turn, TWHEEL_TURN_READY);
			*jumped |= ring;
		} else if (ring) {
			turn->newcomers = 0;
			turn = list_first_entry(&turn->ready, struct twheel_turn, link);
			list_move_tail(&turn->link, &turn->parent->ready);
		} else {
			/* Below the root, this takes a clock that has stepped back. */
			twheel_turn_set(turn, twheel_turn_next(turn));
			return NULL;
		}
	}
	return turn;
}
