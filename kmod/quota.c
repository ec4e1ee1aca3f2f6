// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ucounts would do this job, but is not exported to modules. */
#include "core/quota.h"

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

struct twheel_user {
	atomic_long_t timers;
	kuid_t uid;

	/* Under users_lock. */
	struct hlist_node node;
	unsigned long queues;
};

unsigned long twheel_max_user_timers;

static DEFINE_HASHTABLE(users, 6);
static DEFINE_MUTEX(users_lock);

/* Otherwise each subordinate uid of a user namespace would bring a fresh allowance. */
static kuid_t paying_uid(void)
{
	struct user_namespace *ns;
	kuid_t uid = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

static struct twheel_user *find(kuid_t uid)
{
	struct twheel_user *user;

	hash_for_each_possible(users, user, node, __kuid_val(uid))
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

/* Finds who pays for a queue that the current task opens. */
int twheel_quota_open(struct twheel_user **user)
{
	struct twheel_user *spare;

	*user = NULL;
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE))
		return 0;

	/* Not under the lock, where one cgroup's reclaim would hold up every user. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	if (!spare)
		return -ENOMEM;
	spare->uid = paying_uid();

	mutex_lock(&users_lock);
	*user = find(spare->uid);
	if (!*user) {
		hash_add(users, &spare->node, __kuid_val(spare->uid));
		swap(*user, spare);
	}
	(*user)->queues++;
	mutex_unlock(&users_lock);
	kfree(spare);
	return 0;
}

void twheel_quota_close(struct twheel_user *user)
{
	if (!user)
		return;

	mutex_lock(&users_lock);
	if (!--user->queues) {
		WARN_ON_ONCE(atomic_long_read(&user->timers));
		hash_del(&user->node);
		kfree(user);
	}
	mutex_unlock(&users_lock);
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
