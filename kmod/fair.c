// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fair.h"

/* A child that has just come due goes first, but after this many the ready list gets a quantum. */
#define MAX_SHORT_QUANTA 64

void twheel_fair_init(struct twheel_fair_entity *entity, struct twheel_fair_entity *parent,
		      struct twheel_wheelset *wheelset)
{
	*entity = (struct twheel_fair_entity){ .parent = parent,
					       .wheelset = wheelset,
					       .node.expires = TWHEEL_NEVER };
	timerqueue_init(&entity->node);
	timerqueue_init_head(&entity->waiting);
	INIT_LIST_HEAD(&entity->ready);
}

/* Returns when the first child of @entity has work. */
s64 twheel_fair_next(struct twheel_fair_entity *entity)
{
	struct timerqueue_node *first = timerqueue_getnext(&entity->waiting);

	if (!list_empty(&entity->ready))
		return TWHEEL_FAIR_READY;
	return first ? first->expires : TWHEEL_NEVER;
}

/* Returns the leaf that will have work first, or NULL if there is none or some have work now. */
struct twheel_fair_entity *twheel_fair_first(struct twheel_fair_entity *entity)
{
	while (!entity->wheelset) {
		struct timerqueue_node *first = timerqueue_getnext(&entity->waiting);

		if (!first || !list_empty(&entity->ready))
			return NULL;
		entity = container_of(first, struct twheel_fair_entity, node);
	}
	return entity;
}

static void move_entity(struct twheel_fair_entity *entity, s64 time)
{
	if (entity->node.expires == TWHEEL_FAIR_READY)
		list_del(&entity->link);
	else if (entity->node.expires != TWHEEL_NEVER)
		timerqueue_del(&entity->parent->waiting, &entity->node);
	entity->node.expires = time;
	if (time == TWHEEL_FAIR_READY)
		list_add_tail(&entity->link, &entity->parent->ready);
	else if (time != TWHEEL_NEVER)
		timerqueue_add(&entity->parent->waiting, &entity->node);
}

/*
 * Sets the time at which @entity has work, and updates its ancestors. An ancestor that has other
 * work by @now stays in the ready list. In the timerqueue, its old time would put it ahead of every
 * child that has come due since.
 */
void twheel_fair_requeue(struct twheel_fair_entity *entity, s64 time, s64 now)
{
	for (; entity->parent && time != entity->node.expires; entity = entity->parent) {
		move_entity(entity, time);
		time = twheel_fair_next(entity->parent);
		if (time <= now)
			time = TWHEEL_FAIR_READY;
	}
}

/*
 * Returns the leaf that runs next, or NULL if none has work. Unless it has more work afterwards,
 * the caller must call twheel_fair_requeue(). @jumped is set if it went ahead of others that were
 * ready, and so should have only a short quantum.
 */
struct twheel_fair_entity *twheel_fair_pick(struct twheel_fair_entity *root, s64 now, bool *jumped)
{
	struct twheel_fair_entity *entity = root;

	while (!entity->wheelset) {
		struct timerqueue_node *first = timerqueue_getnext(&entity->waiting);
		bool any_ready = !list_empty(&entity->ready);

		if (first && first->expires <= now &&
		    (!any_ready || entity->short_quanta < MAX_SHORT_QUANTA)) {
			entity->short_quanta = any_ready ? entity->short_quanta + 1 : 0;
			entity = container_of(first, struct twheel_fair_entity, node);
			move_entity(entity, TWHEEL_FAIR_READY);
			*jumped |= any_ready;
		} else if (any_ready) {
			entity->short_quanta = 0;
			entity = list_first_entry(&entity->ready, struct twheel_fair_entity, link);
			list_move_tail(&entity->link, &entity->parent->ready);
		} else {
			/* Below the root, this happens only if the clock has stepped back. */
			twheel_fair_set(entity, twheel_fair_next(entity));
			return NULL;
		}
	}
	return entity;
}
