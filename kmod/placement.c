// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Which CPU a queue runs on, and which wheel set there. Timers that share a wheel wait for each
 * other, so nobody may have many on a wheel that is not theirs alone.
 *
 *	queue				wheel set
 *	up to 63 timers			the CPU's common one
 *	up to 2,016			its process's
 *	larger, or fine, or a table	its own
 *
 * So that nobody can overload the common one, only two queues of each process, and eight of each
 * user, may use it. Further small queues use their process's.
 */
#include "placement.h"

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "core/ops/ops.h"
#include "tenant.h"

#define COMMON_MAX_TIMERS 63
#define COMMON_QUEUES_PER_PROCESS 2
#define COMMON_QUEUES_PER_USER 8

/* So few timers can move to another wheel set in one hold of the lock. */
#define SHARED_MAX_TIMERS (32 * COMMON_MAX_TIMERS)

/* The slots of a level unless the queue is large, so that its wheels do not outweigh its timers. */
#define SMALL_WHEEL_SIZE 32UL

/* The charge for a placed queue, and for the first page of its index or a table's state. */
#define QUEUE_OVERHEAD ((long)(sizeof(struct twheel_placement) + PAGE_SIZE))

/* A queue moves to another CPU after this many calls in a row from there. */
#define CALLS_TO_FOLLOW 32

struct twheel_placement {
	struct twheel_queue queue;
	struct twheel_tenant *process;
	struct mem_cgroup *cgroup; /* the opener's */
	struct twheel_share *share; /* under the queue's mutex; NULL unless it is placed */

	/* These are only hints, and have no lock. */
	int last_cpu;
	unsigned int remote_calls;
};

static struct twheel_placement *placement_of(struct twheel_queue *queue)
{
	return container_of(queue, struct twheel_placement, queue);
}

static struct twheel_cpu_wheelset *wheelset_of(const struct twheel_queue *queue)
{
	return container_of(queue->wheelset, struct twheel_cpu_wheelset, wheelset);
}

static bool is_large(const struct twheel_queue *queue)
{
	return (queue->table ? queue->table->layout.entries : queue->pool.capacity) >
	       SHARED_MAX_TIMERS;
}

static bool needs_own_wheelset(const struct twheel_queue *queue)
{
	return is_large(queue) || queue->table || queue->tick_ns != queue->base->tick_ns;
}

/* The size as the slab allocator rounds it. A slot's bit in the bitmap counts as a byte. */
static long wheelset_bytes(const struct twheel_cpu_wheelset *wheelset)
{
	long bytes = roundup_pow_of_two(sizeof(*wheelset));
	const struct twheel_wheel *wheel;

	for (wheel = wheelset->wheelset.wheels; wheel < wheelset->wheelset.wheels + TWHEEL_CLOCKS;
	     wheel++)
		if (wheel->nr_slots)
			bytes += roundup_pow_of_two(wheel->nr_slots * (sizeof(*wheel->slots) + 1));
	return bytes;
}

static void free_wheelset(struct twheel_cpu_wheelset *wheelset)
{
	twheel_quota_add_overhead(wheelset->payer, -wheelset_bytes(wheelset));
	twheel_wheelset_destroy(&wheelset->wheelset);
	kfree(wheelset);
}

/*
 * Makes a wheel set that suits @queue, which is not run until it is attached. The queue's user pays
 * for it until it is freed, even if other queues come to share it.
 */
static struct twheel_cpu_wheelset *create_wheelset(struct twheel_queue *queue,
						   struct twheel_base *base, gfp_t gfp)
{
	unsigned long size = min(twheel_wheel_size, is_large(queue) ? ULONG_MAX : SMALL_WHEEL_SIZE);
	struct twheel_cpu_wheelset *wheelset;

	wheelset = kzalloc_node(sizeof(*wheelset), gfp, cpu_to_node(base->cpu));
	if (!wheelset || twheel_wheelset_init(&wheelset->wheelset, base, queue->tick_ns,
					      queue->clocks, size, gfp)) {
		kfree(wheelset);
		return ERR_PTR(-ENOMEM);
	}
	if (twheel_quota_add_overhead(queue->user, wheelset_bytes(wheelset))) {
		free_wheelset(wheelset); /* it has no payer yet, so nothing is refunded */
		return ERR_PTR(-EDQUOT);
	}
	wheelset->wheelset.owner = needs_own_wheelset(queue) ? queue : NULL;
	wheelset->large = is_large(queue);
	wheelset->payer = queue->user;
	return wheelset;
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

/* Drops a queue's reference to @wheelset. Returns true if the caller must free it. */
static bool release_wheelset(struct twheel_share *share, struct twheel_cpu_wheelset *wheelset)
{
	if (wheelset == twheel_cpu_common_wheelset(wheelset->wheelset.base->cpu)) {
		share->common_queues--;
		share->parent->common_queues--;
		return false;
	}
	if (--wheelset->queues)
		return false;
	if (share->wheelset == wheelset)
		share->wheelset = NULL;
	twheel_cpu_wheelset_detach(wheelset);
	return true;
}

/*
 * Moves a queue to @wheelset on @base. For a shared wheel set, the caller has taken a reference
 * already. If @share is NULL, the queue drops its timers and is left unplaced.
 */
static void switch_wheelset(struct twheel_placement *placement, struct twheel_share *share,
			    struct twheel_cpu_wheelset *wheelset, struct twheel_base *base)
{
	struct twheel_queue *queue = &placement->queue;
	struct twheel_cpu_wheelset *old = wheelset_of(queue);
	struct twheel_base *old_base = queue->base;
	bool last;

	lock_bases(old_base, base);
	old_base->stats.timers -= queue->count;
	if (!share || wheelset != old)
		twheel_keyed_move(queue, share ? &wheelset->wheelset : NULL);
	if (wheelset->wheelset.owner) {
		if (wheelset == old)
			twheel_cpu_wheelset_detach(wheelset);
		twheel_cpu_wheelset_attach(wheelset, base, share->entities);
		wheelset->queues++;
	}
	last = placement->share && release_wheelset(placement->share, old);
	base->stats.timers += queue->count;
	twheel_wheelset_bring_forward(&wheelset->wheelset);
	placement->share = share;
	queue->wheelset = &wheelset->wheelset;
	WRITE_ONCE(queue->base, base);
	unlock_bases(old_base, base);
	if (last)
		free_wheelset(old);
}

/* Returns false if the process or its user has too many queues there. */
static bool hold_common_wheelset(struct twheel_share *share, struct twheel_base *base)
{
	bool allowed;

	spin_lock_bh(&base->lock);
	allowed = share->common_queues < COMMON_QUEUES_PER_PROCESS &&
		  share->parent->common_queues < COMMON_QUEUES_PER_USER;
	share->common_queues += allowed;
	share->parent->common_queues += allowed;
	spin_unlock_bh(&base->lock);
	return allowed;
}

/* The first queue creates it. That may sleep, so another queue may get there first. */
static struct twheel_cpu_wheelset *hold_process_wheelset(struct twheel_queue *queue,
							 struct twheel_share *share,
							 struct twheel_base *base, gfp_t gfp)
{
	struct twheel_cpu_wheelset *wheelset, *spare = NULL;

	for (;;) {
		spin_lock_bh(&base->lock);
		if (!share->wheelset && spare) {
			twheel_cpu_wheelset_attach(spare, base, share->entities);
			swap(share->wheelset, spare);
		}
		wheelset = share->wheelset;
		if (wheelset)
			wheelset->queues++;
		spin_unlock_bh(&base->lock);
		if (wheelset)
			break;
		spare = create_wheelset(queue, base, gfp);
		if (IS_ERR(spare))
			return spare;
	}
	if (spare)
		free_wheelset(spare);
	return wheelset;
}

/* Moves a queue to the wheel set that suits it on @cpu, or fails and leaves it. Under the mutex. */
static int move_queue(struct twheel_placement *placement, int cpu, gfp_t gfp)
{
	struct twheel_share *share = twheel_tenant_share(placement->process, cpu, gfp);
	struct twheel_base *base = twheel_cpu_base(cpu);
	struct twheel_queue *queue = &placement->queue;
	struct twheel_cpu_wheelset *wheelset = wheelset_of(queue);
	/* Readers may lower the count meanwhile, which does no harm. */
	unsigned long count = data_race(queue->count);
	bool large = is_large(queue);
	unsigned long limit = large ? ULONG_MAX : SHARED_MAX_TIMERS;

	if (!share)
		return -ENOMEM;
	if (needs_own_wheelset(queue)) {
		if (!wheelset->wheelset.owner || wheelset->large != large)
			wheelset = create_wheelset(queue, base, gfp);
	} else if (count < COMMON_MAX_TIMERS && hold_common_wheelset(share, base)) {
		wheelset = twheel_cpu_common_wheelset(cpu);
		limit = COMMON_MAX_TIMERS;
	} else {
		wheelset = hold_process_wheelset(queue, share, base, gfp);
	}
	if (IS_ERR(wheelset))
		return PTR_ERR(wheelset);
	switch_wheelset(placement, share, wheelset, base);
	queue->wheelset_limit = limit;
	return 0;
}

static void unplace(struct twheel_queue *queue, int cpu)
{
	if (placement_of(queue)->share)
		twheel_quota_add_overhead(queue->user, -QUEUE_OVERHEAD);
	switch_wheelset(placement_of(queue), NULL, twheel_cpu_common_wheelset(cpu),
			twheel_cpu_base(cpu));
	queue->wheelset_limit = 0;
}

int twheel_queue_place(struct twheel_queue *queue)
{
	/* Readers may lower the count meanwhile, which does no harm. */
	unsigned long count = data_race(queue->count);
	bool fits = queue->table ? queue->wheelset_limit : count < queue->wheelset_limit;
	long overhead = placement_of(queue)->share ? 0 : QUEUE_OVERHEAD;
	int error;

	if (fits && wheelset_of(queue)->large == is_large(queue))
		return 0;
	if (twheel_quota_add_overhead(queue->user, overhead))
		return -EDQUOT;
	error = move_queue(placement_of(queue), queue->base->cpu, GFP_TWHEEL);
	if (error)
		twheel_quota_add_overhead(queue->user, -overhead);
	return error;
}

void twheel_queue_unplace(struct twheel_queue *queue)
{
	if (placement_of(queue)->share)
		unplace(queue, queue->base->cpu);
}

void twheel_queue_follow(struct twheel_queue *queue)
{
	int cpu = twheel_cpu_for_caller(queue->base->cpu);

	if (likely(cpu == queue->base->cpu))
		return;
	if (queue->wheelset->owner)
		move_queue(placement_of(queue), cpu, GFP_TWHEEL);
	else
		unplace(queue, cpu);
}

/* Moves a queue to its caller's CPU. That only saves time, so it waits for no lock or memory. */
void twheel_placement_note_caller(struct twheel_queue *queue)
{
	struct twheel_placement *placement = placement_of(queue);
	int cpu = raw_smp_processor_id();
	unsigned int calls;

	if (unlikely(cpu != READ_ONCE(placement->last_cpu))) {
		WRITE_ONCE(placement->last_cpu, cpu);
		WRITE_ONCE(placement->remote_calls, 0);
	}
	if (likely(cpu == READ_ONCE(queue->base)->cpu))
		return;
	calls = READ_ONCE(placement->remote_calls) + 1;
	WRITE_ONCE(placement->remote_calls, calls);
	if (calls % CALLS_TO_FOLLOW || !mutex_trylock(&queue->mutex))
		return;
	cpu = twheel_cpu_for_caller(queue->base->cpu);
	if (placement->share && cpu != queue->base->cpu)
		move_queue(placement, cpu, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
	mutex_unlock(&queue->mutex);
}

static void wake_pollers(struct work_struct *work)
{
	twheel_queue_wake_pollers(container_of(work, struct twheel_queue, wake_pollers));
}

/* Shrinking allocates smaller wheel sets and arrays, which a worker would charge to nobody. */
static void shrink_in_cgroup(struct work_struct *work)
{
	struct twheel_placement *placement = container_of(work, struct twheel_placement,
							  queue.shrink.work);
	struct mem_cgroup *own = set_active_memcg(placement->cgroup);

	twheel_keyed_shrink(work);
	set_active_memcg(own);
}

/* Returns a new queue for the current task, or NULL. */
struct twheel_queue *twheel_placement_open(void)
{
	struct twheel_placement *placement = kzalloc(sizeof(*placement), GFP_KERNEL_ACCOUNT);

	if (placement)
		placement->process = twheel_tenant_get();
	if (!placement || !placement->process) {
		kfree(placement);
		return NULL;
	}
	twheel_queue_init(&placement->queue,
			  &twheel_cpu_common_wheelset(twheel_cpu_for_caller(-1))->wheelset,
			  twheel_tenant_payer(placement->process));
	placement->cgroup = get_mem_cgroup_from_mm(current->mm);
	INIT_DELAYED_WORK(&placement->queue.shrink, shrink_in_cgroup);
	INIT_WORK(&placement->queue.wake_pollers, wake_pollers);
	return &placement->queue;
}

void twheel_placement_close(struct twheel_queue *queue)
{
	struct twheel_placement *placement = placement_of(queue);

	twheel_queue_destroy(queue);
	cancel_work_sync(&placement->queue.wake_pollers);
	mem_cgroup_put(placement->cgroup);
	twheel_tenant_put(placement->process);
	kfree(placement);
}
