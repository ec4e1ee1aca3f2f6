// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fair.h"

/* Children that have just come due go first, but the ready list gets a quantum after this many. */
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

/* When the first of its children has work. */
s64 twheel_fair_next(struct twheel_fair_entity *entity)
{
	struct timerqueue_node *first = timerqueue_getnext(&entity->waiting);

	if (!list_empty(&entity->ready))
		return TWHEEL_FAIR_READY;
	return first ? first->expires : TWHEEL_NEVER;
}

/* The leaf that waits with the earliest time, or NULL if there is none or some are ready. */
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
 * Says when @entity has work, and tells its ancestors. One that still has work by @now stays in its
 * parent's ready list: among the waiting, its old time would put it ahead of all who came due since.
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
 * Returns the leaf that runs next, or NULL if none has work. Unless it has more work afterwards, the
 * caller must call twheel_fair_requeue(). @jumped is set if it went ahead of others that were ready, and
 * so should have only a short quantum.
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
			/* Below the root, this takes a clock that has stepped back. */
			twheel_fair_set(entity, twheel_fair_next(entity));
			return NULL;
		}
	}
	return entity;
}
