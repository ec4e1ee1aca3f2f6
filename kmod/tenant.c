// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Users and processes, and the users' limit. ucounts is not exported to modules. */
#include "tenant.h"

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "core/storage/timer.h"

/* Overhead up to this is free. It covers one queue's wheels, so that queue can reach the limit. */
#define FREE_OVERHEAD (512L << 10)

struct twheel_user {
	atomic_long_t timers;
	spinlock_t lock; /* over @overhead */
	long overhead; /* bytes of wheels and the like */
};

struct twheel_tenant {
	struct twheel_tenant *parent; /* NULL for a user */
	u32 id; /* a uid or a pid; a reused pid joins its predecessor, if that has a queue left */
	struct twheel_user charged;

	/* Under tenants_lock. */
	struct hlist_node node;
	unsigned long holders;

	struct twheel_share *shares[]; /* by CPU; each is set once */
};

unsigned long twheel_max_user_timers;

static DEFINE_HASHTABLE(tenants, 10);
static DEFINE_MUTEX(tenants_lock);

/* A user namespace's owner pays, or each subordinate uid would have a limit of its own. */
static kuid_t paying_uid(void)
{
	struct user_namespace *ns;
	kuid_t uid = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

static struct twheel_tenant *find_tenant(struct twheel_tenant *parent, u32 id)
{
	struct twheel_tenant *tenant;

	hash_for_each_possible(tenants, tenant, node, id)
		if (tenant->id == id && tenant->parent == parent)
			return tenant;
	return NULL;
}

static struct twheel_tenant *hold_tenant(struct twheel_tenant *parent, u32 id)
{
	struct twheel_tenant *tenant, *spare;

	/* Allocate outside the lock, or one cgroup's reclaim would hold up every user. */
	spare = kzalloc(struct_size(spare, shares, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!spare)
		return NULL;
	spare->parent = parent;
	spare->id = id;
	spin_lock_init(&spare->charged.lock);

	mutex_lock(&tenants_lock);
	tenant = find_tenant(parent, id);
	if (!tenant) {
		hash_add(tenants, &spare->node, id);
		swap(tenant, spare);
	}
	tenant->holders++;
	mutex_unlock(&tenants_lock);
	kfree(spare);
	return tenant;
}

/* Takes a reference to the current process and its user. Returns the process, or NULL. */
struct twheel_tenant *twheel_tenant_get(void)
{
	struct twheel_tenant *user = hold_tenant(NULL, __kuid_val(paying_uid()));
	struct twheel_tenant *process = user ? hold_tenant(user, task_tgid_nr(current)) : NULL;

	if (!process)
		twheel_tenant_put(user);
	return process;
}

/* With its last queue gone, a tenant has no wheel set, so its shares are in no tree. */
void twheel_tenant_put(struct twheel_tenant *tenant)
{
	struct twheel_tenant *parent;
	unsigned int cpu;

	mutex_lock(&tenants_lock);
	for (; tenant; tenant = parent) {
		parent = tenant->parent;
		if (--tenant->holders)
			continue;
		WARN_ON_ONCE(atomic_long_read(&tenant->charged.timers) || tenant->charged.overhead);
		hash_del(&tenant->node);
		for (cpu = 0; cpu < nr_cpu_ids; cpu++)
			kfree(tenant->shares[cpu]);
		kfree(tenant);
	}
	mutex_unlock(&tenants_lock);
}

/* Returns the user who pays for a queue that the current task opens, or NULL if it is exempt. */
struct twheel_user *twheel_tenant_payer(struct twheel_tenant *process)
{
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE))
		return NULL;
	return &process->parent->charged;
}

static struct twheel_share *share_under(struct twheel_tenant *tenant, struct twheel_share *parent,
					int cpu, gfp_t gfp)
{
	struct twheel_fair_entity *above = parent ? parent->entities : twheel_cpu_roots(cpu);
	struct twheel_share *share = READ_ONCE(tenant->shares[cpu]);
	int clock;

	if (share)
		return share;
	share = kzalloc_node(sizeof(*share), gfp, cpu_to_node(cpu));
	if (!share)
		return NULL;
	share->parent = parent;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		twheel_fair_init(&share->entities[clock], &above[clock], NULL);
	if (cmpxchg(&tenant->shares[cpu], NULL, share))
		kfree(share);
	return READ_ONCE(tenant->shares[cpu]);
}

/* Returns a process's share of @cpu, which is made on first use, or NULL if memory is short. */
struct twheel_share *twheel_tenant_share(struct twheel_tenant *process, int cpu, gfp_t gfp)
{
	struct twheel_share *user = share_under(process->parent, NULL, cpu, gfp);

	return user ? share_under(process, user, cpu, gfp) : NULL;
}

/* Returns how many timers it charged for: as many as fit up to @most, or 0 if under @least. */
unsigned int twheel_quota_charge(struct twheel_user *user, unsigned int least, unsigned int most)
{
	unsigned long limit = READ_ONCE(twheel_max_user_timers), granted;
	long held;

	if (!user)
		return most;

	held = atomic_long_read(&user->timers);
	do {
		if (held + least > limit)
			return 0;
		granted = min_t(unsigned long, most, limit - held);
	} while (!atomic_long_try_cmpxchg(&user->timers, &held, held + granted));
	return granted;
}

void twheel_quota_refund(struct twheel_user *user, unsigned long timers)
{
	if (user)
		atomic_long_sub(timers, &user->timers);
}

static long overhead_in_timers(long bytes)
{
	return max(bytes - FREE_OVERHEAD, 0L) / sizeof(struct twheel_timer);
}

/* Charges for memory that holds no timers or, if @bytes is negative, gives the charge back. */
int twheel_quota_add_overhead(struct twheel_user *user, long bytes)
{
	int error = 0;
	long timers;

	if (!user)
		return 0;
	spin_lock(&user->lock);
	timers = overhead_in_timers(user->overhead + bytes) - overhead_in_timers(user->overhead);
	if (timers <= 0)
		twheel_quota_refund(user, -timers);
	else if (!twheel_quota_charge(user, timers, timers))
		error = -EDQUOT;
	if (!error)
		user->overhead += bytes;
	spin_unlock(&user->lock);
	return error;
}
