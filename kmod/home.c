// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Where a queue lives: on which CPU, and on which lane there. Timers that share a lane wait for
 * each other, so nobody may have many on a lane that is not theirs alone.
 *
 *	queue				lane
 *	up to 63 timers, with a seat	the CPU's common one
 *	up to 2,016			its process's
 *	larger, or fine, or a table	its own
 */
#include "home.h"

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "core/table.h"
#include "tenant.h"

#define SEAT_ROOM 63
#define SEATS_PER_PROCESS 2
#define SEATS_PER_USER 8

/* Few enough to move to another lane in one hold of the lock. */
#define SHARED_ROOM (32 * SEAT_ROOM)

/* What a queue in use holds beyond its timers: itself, and its index's first page or a table's state. */
#define QUEUE_OVERHEAD ((long)(sizeof(struct twheel_home) + PAGE_SIZE))

/* Calls in a row from one other CPU, after which a queue goes there. */
#define CALLS_TO_FOLLOW 32

struct twheel_home {
	struct twheel_queue queue;
	struct twheel_tenant *process;
	struct mem_cgroup *cgroup; /* the opener's */
	struct twheel_share *share; /* under the queue's mutex; NULL unless it is placed */

	/* Hints, under no lock. */
	int last_cpu;
	unsigned int calls_away;
};

static struct twheel_home *home_of(struct twheel_queue *queue)
{
	return container_of(queue, struct twheel_home, queue);
}

static struct twheel_cpu_lane *lane_of(const struct twheel_queue *queue)
{
	return container_of(queue->lane, struct twheel_cpu_lane, lane);
}

/* As the slab allocator rounds it. A slot's bit in the bitmap counts as a byte. */
static long lane_bytes(const struct twheel_cpu_lane *lane)
{
	long bytes = roundup_pow_of_two(sizeof(*lane));
	const struct twheel_wheel *wheel;

	for (wheel = lane->lane.wheels; wheel < lane->lane.wheels + TWHEEL_CLOCKS; wheel++)
		if (wheel->nr_slots)
			bytes += roundup_pow_of_two(wheel->nr_slots * (sizeof(*wheel->slots) + 1));
	return bytes;
}

/* The user of @queue pays for it until it is freed, even if other queues come to share it. */
static struct twheel_cpu_lane *create_lane(struct twheel_queue *queue, int cpu, bool own,
					   bool large, gfp_t gfp)
{
	struct twheel_cpu_lane *lane = twheel_cpu_lane_create(cpu, own ? queue : NULL, large, gfp);

	if (!lane)
		return ERR_PTR(-ENOMEM);
	if (twheel_quota_add_overhead(queue->user, lane_bytes(lane))) {
		twheel_cpu_lane_free(lane);
		return ERR_PTR(-EDQUOT);
	}
	lane->payer = queue->user;
	return lane;
}

static void free_lane(struct twheel_cpu_lane *lane)
{
	twheel_quota_add_overhead(lane->payer, -lane_bytes(lane));
	twheel_cpu_lane_free(lane);
}

static void lock_bases(struct twheel_base *a, struct twheel_base *b) __acquires(&a->lock)
{
	if (a->cpu > b->cpu)
		swap(a, b);
	spin_lock_bh(&a->lock);
	if (a != b) {
		spin_lock_nested(&b->lock, SINGLE_DEPTH_NESTING);
		__release(&b->lock);
	}
}

static void unlock_bases(struct twheel_base *a, struct twheel_base *b) __releases(&a->lock)
{
	if (a->cpu > b->cpu)
		swap(a, b);
	if (a != b) {
		__acquire(&b->lock);
		spin_unlock(&b->lock);
	}
	spin_unlock_bh(&a->lock);
}

/* Books a lane that has gained or lost timers for exactly its next work, unless it is at work. */
static void rebook_lane(struct twheel_lane *lane)
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		struct twheel_wheel *wheel = &lane->wheels[clock];

		if (!lane->booked[clock] || wheel->next == TWHEEL_TICK_NONE)
			continue;
		twheel_wheel_next_slot(wheel, wheel->cursor);
		twheel_lane_book(lane, clock);
	}
}

/* Gives up a queue's hold on @lane. Returns whether that was the last, so that it must be freed. */
static bool release_lane(struct twheel_share *share, struct twheel_cpu_lane *lane)
{
	if (lane == twheel_cpu_common_lane(lane->lane.base->cpu)) {
		share->seats--;
		share->parent->seats--;
		return false;
	}
	if (--lane->queues)
		return false;
	if (share->lane == lane)
		share->lane = NULL;
	twheel_cpu_lane_unhang(lane);
	return true;
}

/* Moves a queue to a lane that is held for it. With no @share, it only stands by there. */
static void switch_lane(struct twheel_home *home, struct twheel_share *share,
			struct twheel_cpu_lane *lane, struct twheel_base *base)
{
	struct twheel_queue *queue = &home->queue;
	struct twheel_cpu_lane *old = lane_of(queue);
	struct twheel_base *old_base = queue->base;
	bool last;

	lock_bases(old_base, base);
	old_base->stats.timers -= queue->count;
	if (!share || lane != old) {
		bool had_timers = queue->count;

		twheel_queue_change_lane(queue, share ? &lane->lane : NULL);
		if (had_timers && !old->lane.owner)
			rebook_lane(&old->lane);
		if (queue->count && !lane->lane.owner)
			rebook_lane(&lane->lane);
	}
	if (lane->lane.owner) {
		if (lane == old)
			twheel_cpu_lane_unhang(lane);
		twheel_cpu_lane_hang(lane, base, share->turns);
		lane->queues++;
	}
	last = home->share && release_lane(home->share, old);
	base->stats.timers += queue->count;
	home->share = share;
	queue->lane = &lane->lane;
	WRITE_ONCE(queue->base, base);
	unlock_bases(old_base, base);
	if (last)
		free_lane(old);
}

static struct twheel_cpu_lane *hold_seat(struct twheel_share *share, struct twheel_base *base)
{
	bool free;

	spin_lock_bh(&base->lock);
	free = share->seats < SEATS_PER_PROCESS && share->parent->seats < SEATS_PER_USER;
	share->seats += free;
	share->parent->seats += free;
	spin_unlock_bh(&base->lock);
	return free ? twheel_cpu_common_lane(base->cpu) : NULL;
}

static struct twheel_cpu_lane *hold_process_lane(struct twheel_queue *queue,
						 struct twheel_share *share,
						 struct twheel_base *base, gfp_t gfp)
{
	struct twheel_cpu_lane *lane, *spare = NULL;

	for (;;) {
		spin_lock_bh(&base->lock);
		if (!share->lane && spare) {
			twheel_cpu_lane_hang(spare, base, share->turns);
			swap(share->lane, spare);
		}
		lane = share->lane;
		if (lane)
			lane->queues++;
		spin_unlock_bh(&base->lock);
		if (lane)
			break;
		spare = create_lane(queue, base->cpu, false, false, gfp);
		if (IS_ERR(spare))
			return spare;
	}
	if (spare)
		free_lane(spare);
	return lane;
}

static bool is_large(const struct twheel_queue *queue)
{
	return (queue->table ? queue->table->layout.entries : queue->pool.capacity) > SHARED_ROOM;
}

/* Under the mutex. If it fails, the queue stays where it is. */
static int move_queue(struct twheel_home *home, int cpu, gfp_t gfp)
{
	struct twheel_share *share = twheel_tenant_share(home->process, cpu, gfp);
	struct twheel_base *base = twheel_cpu_base(cpu);
	struct twheel_queue *queue = &home->queue;
	struct twheel_cpu_lane *lane = lane_of(queue);
	bool large = is_large(queue);
	unsigned long room = large ? ULONG_MAX : SHARED_ROOM;

	if (!share)
		return -ENOMEM;
	if (large || queue->table || queue->tick_ns != base->tick_ns) {
		if (!lane->lane.owner || lane->large != large)
			lane = create_lane(queue, cpu, true, large, gfp);
	} else {
		/* Readers may lower the count meanwhile, which does no harm. */
		lane = data_race(queue->count) < SEAT_ROOM ? hold_seat(share, base) : NULL;
		if (lane)
			room = SEAT_ROOM;
		else
			lane = hold_process_lane(queue, share, base, gfp);
	}
	if (IS_ERR(lane))
		return PTR_ERR(lane);
	switch_lane(home, share, lane, base);
	queue->lane_room = room;
	twheel_queue_update_room(queue);
	return 0;
}

static void stand_by(struct twheel_queue *queue, int cpu)
{
	if (home_of(queue)->share)
		twheel_quota_add_overhead(queue->user, -QUEUE_OVERHEAD);
	switch_lane(home_of(queue), NULL, twheel_cpu_common_lane(cpu), twheel_cpu_base(cpu));
	queue->lane_room = 0;
	twheel_queue_update_room(queue);
}

int twheel_queue_place(struct twheel_queue *queue)
{
	/* As above. */
	bool fits = queue->table ? queue->lane_room : data_race(queue->count) < queue->lane_room;
	long overhead = home_of(queue)->share ? 0 : QUEUE_OVERHEAD;
	int error;

	if (fits && lane_of(queue)->large == is_large(queue))
		return 0;
	if (twheel_quota_add_overhead(queue->user, overhead))
		return -EDQUOT;
	error = move_queue(home_of(queue), queue->base->cpu, GFP_TWHEEL);
	if (error)
		twheel_quota_add_overhead(queue->user, -overhead);
	return error;
}

void twheel_queue_unplace(struct twheel_queue *queue)
{
	if (home_of(queue)->share)
		stand_by(queue, queue->base->cpu);
}

void twheel_queue_follow(struct twheel_queue *queue)
{
	int cpu = twheel_cpu_for_caller(queue->base->cpu);

	if (likely(cpu == queue->base->cpu))
		return;
	if (queue->lane->owner)
		move_queue(home_of(queue), cpu, GFP_TWHEEL);
	else
		stand_by(queue, cpu);
}

/* Moves a queue after its thread. That is only ever a saving, so it waits for nothing. */
void twheel_home_note_call(struct twheel_queue *queue)
{
	struct twheel_home *home = home_of(queue);
	int cpu = raw_smp_processor_id();
	unsigned int calls;

	if (unlikely(cpu != READ_ONCE(home->last_cpu))) {
		WRITE_ONCE(home->last_cpu, cpu);
		WRITE_ONCE(home->calls_away, 0);
	}
	if (likely(cpu == READ_ONCE(queue->base)->cpu))
		return;
	calls = READ_ONCE(home->calls_away) + 1;
	WRITE_ONCE(home->calls_away, calls);
	if (calls % CALLS_TO_FOLLOW || !mutex_trylock(&queue->mutex))
		return;
	cpu = twheel_cpu_for_caller(queue->base->cpu);
	if (home->share && cpu != queue->base->cpu)
		move_queue(home, cpu, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
	mutex_unlock(&queue->mutex);
}

static void wake_pollers(struct work_struct *work)
{
	twheel_queue_wake_pollers(container_of(work, struct twheel_queue, wake_pollers));
}

/* Wait queues have no call that gives their length, and tell their owner of no removal. */
unsigned int twheel_queue_count_pollers(struct twheel_queue *queue)
{
	struct list_head *poller;
	unsigned int count = 0;
	unsigned long flags;

	spin_lock_irqsave(&queue->pollers.lock, flags);
	list_for_each(poller, &queue->pollers.head)
		if (++count > TWHEEL_MANY_POLLERS)
			break;
	WRITE_ONCE(queue->nr_pollers, count);
	spin_unlock_irqrestore(&queue->pollers.lock, flags);
	return count;
}

/* Adds a poller, and counts them: waking them takes from a turn's budget. */
void twheel_home_poll_wait(struct twheel_queue *queue, struct file *file, poll_table *wait)
{
	if (!wait || !wait->_qproc)
		return;
	poll_wait(file, &queue->pollers, wait);
	twheel_queue_count_pollers(queue);
}

/* Shrinking allocates smaller lanes and arrays, which a worker would charge to nobody. */
static void shrink_in_cgroup(struct work_struct *work)
{
	struct twheel_home *home = container_of(work, struct twheel_home, queue.shrink.work);
	struct mem_cgroup *own = set_active_memcg(home->cgroup);

	twheel_queue_shrink(work);
	set_active_memcg(own);
}

/* Returns a new queue for the current task, or NULL. */
struct twheel_queue *twheel_home_open(void)
{
	struct twheel_home *home = kzalloc(sizeof(*home), GFP_KERNEL_ACCOUNT);

	if (home)
		home->process = twheel_tenant_get();
	if (!home || !home->process) {
		kfree(home);
		return NULL;
	}
	twheel_queue_init(&home->queue, &twheel_cpu_common_lane(twheel_cpu_for_caller(-1))->lane,
			  twheel_tenant_payer(home->process));
	home->cgroup = get_mem_cgroup_from_mm(current->mm);
	INIT_DELAYED_WORK(&home->queue.shrink, shrink_in_cgroup);
	INIT_WORK(&home->queue.wake_pollers, wake_pollers);
	return &home->queue;
}

void twheel_home_close(struct twheel_queue *queue)
{
	struct twheel_home *home = home_of(queue);

	twheel_queue_destroy(queue);
	cancel_work_sync(&home->queue.wake_pollers);
	mem_cgroup_put(home->cgroup);
	twheel_tenant_put(home->process);
	kfree(home);
}
