// SPDX-License-Identifier: MIT
#include "manual.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "fork.h"

/* The clocks do not start at 0, because a table cannot hold that as a deadline. */
#define START_NS TWHEEL_SEC

int twheel_manual_new(struct twheel_manual **result, int64_t realtime_ns)
{
	struct twheel_manual *manual;

	*result = NULL;
	if (realtime_ns < 0 || realtime_ns == TWHEEL_NEVER)
		return -EINVAL;
	manual = calloc(1, sizeof(*manual));
	if (!manual)
		return -ENOMEM;
	manual->forks = twheel_forks;
	pthread_mutex_init(&manual->lock, NULL);
	manual->monotonic_ns = START_NS;
	manual->realtime_ns = realtime_ns;
	*result = manual;
	return 0;
}

/* Fails in a child of fork(), where a thread of the parent may have left the lock held. */
static bool lock(struct twheel_manual *manual)
{
	return manual->forks == twheel_forks && !pthread_mutex_lock(&manual->lock);
}

/* Unlocks the clock, and frees it if its owner has freed it and its last listener has left. */
static void unlock(struct twheel_manual *manual)
{
	bool unused = manual->freed && !manual->listeners.next;

	pthread_mutex_unlock(&manual->lock);
	if (unused) {
		pthread_mutex_destroy(&manual->lock);
		free(manual);
	}
}

void twheel_manual_free(struct twheel_manual *manual)
{
	if (!manual || !lock(manual))
		return;
	manual->freed = true;
	unlock(manual);
}

int twheel_manual_listen(struct twheel_manual *manual, struct twheel_listener *listener)
{
	if (!lock(manual))
		return -ECHILD;
	insque(listener, &manual->listeners);
	unlock(manual);
	return 0;
}

void twheel_manual_unlisten(struct twheel_manual *manual, struct twheel_listener *listener)
{
	if (!lock(manual))
		return;
	remque(listener);
	unlock(manual);
}

int64_t twheel_manual_now(const struct twheel_manual *manual, int clock)
{
	return is_clock(clock) ? clock_read(manual, clock) : -EINVAL;
}

static bool stays_in_range(int64_t time_ns, int64_t by_ns)
{
	return by_ns >= -time_ns && by_ns < TWHEEL_NEVER - time_ns;
}

static int move_clocks(struct twheel_manual *manual, int64_t elapsed_ns, int64_t wall_ns)
{
	struct twheel_listener *listener;
	bool valid;

	if (!lock(manual))
		return -ECHILD;
	valid = stays_in_range(manual->monotonic_ns, elapsed_ns) &&
		stays_in_range(manual->realtime_ns, wall_ns);
	if (valid) {
		__atomic_add_fetch(&manual->monotonic_ns, elapsed_ns, __ATOMIC_RELEASE);
		__atomic_add_fetch(&manual->realtime_ns, wall_ns, __ATOMIC_RELEASE);
		for (listener = manual->listeners.next; listener; listener = listener->next)
			listener->moved(listener, wall_ns != elapsed_ns);
	}
	unlock(manual);
	return valid ? 0 : -EINVAL;
}

int twheel_manual_advance(struct twheel_manual *manual, int64_t by_ns)
{
	return by_ns < 0 ? -EINVAL : move_clocks(manual, by_ns, by_ns);
}

int twheel_manual_step(struct twheel_manual *manual, int64_t by_ns)
{
	return move_clocks(manual, 0, by_ns);
}
