// SPDX-License-Identifier: MIT
/*
 * The local wheel: the module's wheel, with a sorter behind it. A timeout for a tick beyond the
 * cursor is on the wheel, where arming and cancelling take constant time. Once the cursor reaches
 * its tick it goes to the sorter, which gives the exact order.
 *
 * The sorter is a whole priority queue, so the cursor may be ahead of the present, as it is after a
 * peek at a far timeout or a step back of the clock. That only costs time.
 */
#include "local.h"

#include "core/ticks.h"
#include "sorter.h"

#define WHEEL_SIZE 128

/* Fewer timeouts than this stay in the cache, and can cascade at once when the first is due. */
#define LARGE_COUNT 4096

/* With ticks of 1 ms, the striped slots cover the next nine hours. */
#define STRIPED_SLOTS (4 * WHEEL_SIZE)

/* How many timeouts a pop that finds nothing due may cascade ahead of time. */
#define IDLE_BUDGET 4096

static_assert(sizeof(struct timeout) <= sizeof(struct twheel_timeout));
static_assert(offsetof(struct timeout, deadline) == offsetof(struct twheel_timeout, deadline_ns));

struct twheel_local {
	u64 resolution;
	u64 sequence;
	size_t count;
	size_t stripes_at; /* the count above which the wheel gets stripes; see core/wheel.h */
	int64_t now; /* the time given to the latest pop */
	int64_t tick_end; /* the last time that belongs to the tick of @now */
	int64_t overdue; /* @now, or an earlier deadline in case the clock goes back */
	size_t arms_behind_cursor; /* since the cursor was last moved back */
	struct twheel_stripes *stripes;
	struct twheel_wheel wheel;
	struct sorter sorter;
	struct list_head deferred; /* timeouts that will join the sorter */
	struct twheel_slot slots[];
};

static u64 tick_at(const struct twheel_local *local, int64_t time)
{
	return twheel_time_ceil(max(time, 0), local->resolution);
}

static int64_t time_of(const struct twheel_local *local, u64 tick)
{
	return twheel_tick_time(tick, local->resolution);
}

/* Whether a timeout that is still on the wheel may be due by @time. */
static bool wheel_reaches(const struct twheel_local *local, int64_t time)
{
	u64 soonest = local->wheel.soonest;

	return soonest != TWHEEL_TICK_NONE && (!soonest || time > time_of(local, soonest - 1));
}

/* Moves the cursor up to the present, so that new timeouts go to the finest level. */
static void set_now(struct twheel_local *local, int64_t now)
{
	if (now < local->now || now > local->tick_end) {
		u64 tick = tick_at(local, now);

		local->tick_end = time_of(local, tick);
		if (tick > local->wheel.cursor)
			twheel_wheel_next_slot(&local->wheel, tick);
	}
	local->now = now;
	local->overdue = now;
}

/* @overdue stays at 0 or above, so a caller can subtract the present from twheel_local_next(). */
static void note_deadline(struct twheel_local *local, int64_t deadline)
{
	local->overdue = min(local->overdue, max(deadline, 0));
}

int twheel_local_new(struct twheel_local **wheel, int64_t now_ns, int64_t resolution_ns)
{
	struct twheel_local *local;
	u64 last_tick;
	size_t size;

	*wheel = NULL;
	if (resolution_ns < 1 || resolution_ns > (int64_t)TWHEEL_MAX_RESOLUTION_NS)
		return -EINVAL;
	last_tick = twheel_time_ceil(TWHEEL_NEVER, resolution_ns);
	size = sizeof(*local) + twheel_wheel_bytes(WHEEL_SIZE, last_tick);
	local = malloc(size + STRIPED_SLOTS * sizeof(*local->stripes));
	if (!local)
		return -ENOMEM;
	/* The stripes come last, and their pages stay untouched until they are needed. */
	memset(local, 0, size);
	local->stripes = (void *)local + size;
	local->resolution = resolution_ns;
	local->stripes_at = LARGE_COUNT;
	twheel_wheel_init(&local->wheel, WHEEL_SIZE, last_tick, local->slots);
	twheel_sorter_init(&local->sorter);
	INIT_LIST_HEAD(&local->deferred);
	set_now(local, now_ns);
	*wheel = local;
	return 0;
}

void twheel_local_free(struct twheel_local *local)
{
	free(local);
}

static noinline void add_stripes(struct twheel_local *local)
{
	unsigned long count = min(STRIPED_SLOTS, local->wheel.nr_slots);

	twheel_stripes_init(local->stripes, count);
	twheel_wheel_set_stripes(&local->wheel, local->stripes, count);
	local->stripes_at = SIZE_MAX;
}

/* Moving the cursor back may cascade every timeout again, so only many such arms justify it. */
static noinline void add_behind_cursor(struct twheel_local *local, struct timeout *timeout)
{
	if (timeout->deadline > local->tick_end && ++local->arms_behind_cursor > local->count / 2) {
		local->arms_behind_cursor = 0;
		twheel_wheel_sync(&local->wheel, tick_at(local, local->now));
	}
	note_deadline(local, timeout->deadline);
	sorter_add(&local->sorter, &timeout->node);
}

int twheel_local_cancel(struct twheel_local *local, struct twheel_timeout *public)
{
	struct timeout *timeout = (struct timeout *)public;
	struct list_head node = timeout->node;

	if (!node.next)
		return 0;
	timeout->node.next = NULL;
	local->count--;
	twheel_wheel_del(&local->wheel, &node);
	return 1;
}

static __always_inline void add(struct twheel_local *local, struct timeout *timeout,
				int64_t deadline)
{
	u64 tick = tick_at(local, deadline);

	if (unlikely(tick <= local->wheel.cursor || deadline <= local->now)) {
		add_behind_cursor(local, timeout);
		return;
	}
	twheel_wheel_add(&local->wheel, &timeout->node, tick);
	if (unlikely(local->count > local->stripes_at))
		add_stripes(local);
}

static noinline void rearm(struct twheel_local *local, struct timeout *timeout, int64_t deadline)
{
	twheel_wheel_del(&local->wheel, &timeout->node);
	add(local, timeout, deadline);
}

static __always_inline void arm(struct twheel_local *local, struct timeout *timeout,
				int64_t deadline, u64 sequence)
{
	/* A timeout that is postponed can stay in its slot until the wheel next visits it. */
	bool stays = timeout->node.next && deadline >= timeout->deadline &&
		     !(timeout->sequence & IN_SORTER);

	timeout->deadline = deadline;
	timeout->sequence = 2 * sequence;
	if (!timeout->node.next) {
		local->count++;
		add(local, timeout, deadline);
	} else if (!stays) {
		rearm(local, timeout, deadline);
	}
}

void twheel_local_arm(struct twheel_local *local, struct twheel_timeout *public,
		      int64_t deadline_ns)
{
	arm(local, (struct timeout *)public, deadline_ns, ++local->sequence);
}

void twheel_local_arm_numbered(struct twheel_local *local, struct twheel_timeout *public,
			       int64_t deadline_ns, uint64_t sequence)
{
	arm(local, (struct timeout *)public, deadline_ns, sequence);
}

uint64_t twheel_local_sequence(const struct twheel_timeout *public)
{
	return ((const struct timeout *)public)->sequence / 2;
}

void twheel_local_defer(struct twheel_local *local, struct twheel_timeout *public,
			int64_t deadline_ns, uint64_t sequence)
{
	struct timeout *timeout = (struct timeout *)public;

	twheel_local_cancel(local, public);
	timeout->deadline = deadline_ns;
	timeout->sequence = 2 * sequence | IN_SORTER;
	local->count++;
	twheel_list_append(&local->deferred, &timeout->node);
}

void twheel_local_end_deferral(struct twheel_local *local)
{
	list_splice_tail_init(&local->deferred, &local->sorter.unsorted);
}

static __always_inline u64 timeout_tick(struct list_head *node, void *local)
{
	return tick_at(local, timeout_of(node)->deadline);
}

static __always_inline void pass_to_sorter(struct list_head *node, void *context)
{
	struct twheel_local *local = context;

	sorter_add(&local->sorter, node);
}

static noinline void drain(struct twheel_local *local, struct twheel_slot *slot, int *budget)
{
	int left = *budget;

	twheel_wheel_drain(&local->wheel, slot, &left, timeout_tick, pass_to_sorter, NULL, local);
	*budget = left;
}

/* Sets *@first to the earliest timeout due by @until, or NULL. Fails if it must sort first. */
static __always_inline bool first_is_known(struct twheel_local *local, int64_t until,
					   struct twheel_timeout **first)
{
	if (unlikely(!sorter_is_sorted(&local->sorter)))
		return false;
	*first = (struct twheel_timeout *)sorter_first(&local->sorter);
	if (*first && (*first)->deadline_ns > until)
		*first = NULL;
	return !wheel_reaches(local, *first ? (*first)->deadline_ns : until);
}

/* Cascades and sorts, no further than it takes to know the earliest timeout. */
noinline bool twheel_local_find_first(struct twheel_local *local, int64_t until, int budget,
				      struct twheel_timeout **first)
{
	struct twheel_wheel *wheel = &local->wheel;

	while (!first_is_known(local, until, first)) {
		struct twheel_slot *slot;
		u64 tick;

		if (budget <= 0)
			return false;
		if (!sorter_is_sorted(&local->sorter)) {
			twheel_sorter_sort(&local->sorter, &budget);
			continue;
		}
		/* A cancel leaves wheel->soonest too early, and then there is no slot. */
		tick = max(wheel->soonest, wheel->cursor);
		slot = twheel_wheel_next_slot(wheel, tick);
		if (wheel->soonest > tick)
			continue;
		drain(local, slot, &budget);
		twheel_wheel_next_slot(wheel, tick);
	}
	return true;
}

static __always_inline struct twheel_timeout *first_by(struct twheel_local *local, int64_t until)
{
	struct twheel_timeout *first;

	if (unlikely(!first_is_known(local, until, &first)))
		while (!twheel_local_find_first(local, until, INT_MAX, &first))
			;
	return first;
}

/* Cascades early, or a full slot would cascade all at once when its first timeout is due. */
static noinline void cascade_ahead(struct twheel_local *local)
{
	struct twheel_wheel *wheel = &local->wheel;
	struct twheel_slot *slot;
	int budget = IDLE_BUDGET;

	while ((slot = twheel_wheel_next_slot(wheel,
					      max(tick_at(local, local->now), wheel->cursor))) &&
	       budget > 0)
		drain(local, slot, &budget);
}

struct twheel_timeout *twheel_local_pop(struct twheel_local *local, int64_t now_ns)
{
	struct timeout *first = (struct timeout *)first_by(local, now_ns);

	set_now(local, now_ns);
	if (first) {
		note_deadline(local, first->deadline);
		__list_del(first->node.prev, first->node.next);
		first->node.next = NULL;
		local->count--;
	} else if (local->count > LARGE_COUNT &&
		   time_of(local, local->wheel.next) <= local->tick_end) {
		cascade_ahead(local);
	}
	return (struct twheel_timeout *)first;
}

struct twheel_timeout *twheel_local_peek(struct twheel_local *local, int64_t until_ns)
{
	return first_by(local, until_ns);
}

int twheel_local_prepare(struct twheel_local *local, int64_t until_ns, size_t budget)
{
	struct twheel_timeout *first;

	return twheel_local_find_first(local, until_ns, clamp(budget, 1U, (size_t)INT_MAX), &first);
}

int64_t twheel_local_next(struct twheel_local *local)
{
	const struct twheel_wheel *wheel = &local->wheel;
	int64_t next = time_of(local, wheel->soonest);
	int budget = 64;
	struct timeout *first;

	if (!local->count)
		return TWHEEL_NEVER;
	/* A long sort is left to the next pop. */
	if (wheel_reaches(local, local->now) || !twheel_sorter_sort(&local->sorter, &budget))
		return local->overdue;
	if (local->count > LARGE_COUNT) {
		int64_t cascade = time_of(local, max(wheel->next, tick_at(local, local->now) + 1));

		next = min(next, cascade);
	}
	first = sorter_first(&local->sorter);
	if (first && first->deadline <= local->now)
		return local->overdue;
	if (first) {
		int64_t due = first->deadline < 0 ? first->deadline :
						    time_of(local, tick_at(local, first->deadline));

		next = min(next, due);
	}
	return next;
}

size_t twheel_local_count(const struct twheel_local *local)
{
	return local->count;
}
