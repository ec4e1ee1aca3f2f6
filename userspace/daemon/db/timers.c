// SPDX-License-Identifier: MIT
/* The timers: each item has at most one, which follows from its state and lives in a shard. */
#include "internal.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/*
 * Timers repeat until a commit cancels or replaces them. So an expiry whose transaction fails is
 * tried again, and a message never needs a new timer that the user's limit could refuse.
 */
#define RETRY_NS TWHEEL_SEC

/* After this many failed commits of expiries within RETRY_NS, the store is taken to be full. */
#define MAX_FAILURES_PER_RETRY 16

/* A queue with more items than this gets a shard of its own. */
#define MAX_SHARING_SIZE 1024

/* A dying message's timer is postponed to 2255, not cancelled, for its dead letter to reuse. */
#define FAR_FUTURE_NS (9000000000 * TWHEEL_SEC)

static bool poll_for(struct db *db, int fd, unsigned int shard)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = shard };

	return !epoll_ctl(db->poll_fd, EPOLL_CTL_ADD, fd, &event);
}

static int open_shard(struct db *db, enum twheel_backend backend)
{
	struct timer_shard *shard = &db->shards[db->shard_count];
	int error = twheel_open(&shard->timers, backend, 0);

	if (!error && !poll_for(db, twheel_fd(shard->timers), db->shard_count)) {
		error = -errno;
		twheel_close(shard->timers);
	}
	db->shard_count += !error;
	return error;
}

bool timer_open(struct db *db)
{
	int error;

	db->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	db->clock_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	if (db->poll_fd < 0 || db->clock_fd < 0 || !poll_for(db, db->clock_fd, MAX_SHARDS))
		return report("cannot watch the timers: %m");
	/* If a sandbox forbids this, the next command or expiry notices a change of the clock. */
	timerfd_settime(db->clock_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			&(struct itimerspec){}, NULL);
	error = open_shard(db, TWHEEL_BACKEND_BEST);
	db->timers = db->shards[0].timers;
	return !error || report("cannot open a timer queue: %s", twheel_strerror(error));
}

void timer_close(struct db *db)
{
	for (unsigned int i = 0; i < db->shard_count; i++) {
		twheel_close(db->shards[i].timers);
		buffer_release(&db->shards[i].ops);
	}
	close(db->clock_fd);
	close(db->poll_fd);
}

uint64_t db_count_timers(const struct db *db)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < db->shard_count; i++) {
		struct twheel_info info = {};

		twheel_get_info(db->shards[i].timers, &info);
		count += info.pending + info.expired;
	}
	return count;
}

/* Returns an unused shard, opening one if it can, or else the shard with the fewest queues. */
static unsigned int claim_shard(struct db *db)
{
	unsigned int best = 0;

	for (unsigned int i = 1; i < db->shard_count; i++)
		if (!best || db->shards[i].queue_count < db->shards[best].queue_count)
			best = i;
	if ((!best || db->shards[best].queue_count) && db->shard_count < MAX_SHARDS &&
	    !open_shard(db, twheel_get_backend(db->timers)))
		best = db->shard_count - 1;
	db->shards[best].queue_count += !!best;
	return best;
}

static unsigned int choose_shard(struct db *db, struct queue *queue)
{
	unsigned int *shard = queue ? &queue->shard : &db->key_shard;
	size_t size = queue ? queue->messages.count + queue->schedules.count : db->keys.count;

	if (!*shard && size > MAX_SHARING_SIZE)
		*shard = claim_shard(db);
	return *shard;
}

void db_read_clock(struct db *db)
{
	db->now_ns = twheel_now(CLOCK_REALTIME);
	db->now = db->now_ns / TWHEEL_MSEC;
}

int64_t db_after(const struct db *db, int64_t delay)
{
	return add_saturating(db->now + (delay && db->now_ns % TWHEEL_MSEC), delay);
}

static int64_t deadline_ns(const struct item *item)
{
	if (item->state == ITEM_GONE || (item->kind == ITEM_SCHEDULE && !item->cron))
		return TWHEEL_NEVER;
	if (item->kind == ITEM_KEY)
		return item->due ? to_ns(add_saturating(item->due, 1)) : TWHEEL_NEVER;
	if (item->state == ITEM_DYING)
		return item->has_timer ? FAR_FUTURE_NS : TWHEEL_NEVER;
	if (item->state == ITEM_READY)
		return to_ns(add_saturating(message_last_moment(item), 1));
	return item->state == ITEM_LEASED ? item->lease_end_ns : to_ns(item->due);
}

void timer_update(struct db *db, struct item *item)
{
	int clock = item->state == ITEM_LEASED ? CLOCK_MONOTONIC : CLOCK_REALTIME;
	int64_t time_ns = deadline_ns(item);
	struct twheel_op op;

	if (time_ns != TWHEEL_NEVER) {
		op = twheel_op_arm_at((uintptr_t)item, 0, clock, time_ns);
		op.interval_ns = RETRY_NS;
		if (!item->has_timer)
			item->shard = choose_shard(db, item->queue);
	} else if (item->has_timer) {
		op = twheel_op_cancel((uintptr_t)item);
	} else {
		return;
	}
	item->has_timer = time_ns != TWHEEL_NEVER;
	buffer_append(&db->shards[item->shard].ops, &op, sizeof(op));
}

/* At the module's limit on a user's timers, another shard may still hold unused timers. */
static bool arm_in_any_shard(struct db *db, const struct twheel_op *op)
{
	for (unsigned int i = 0; i < db->shard_count; i++) {
		if (twheel_apply(db->shards[i].timers, op) >= 0) {
			item_of_key(op->key)->shard = i;
			return true;
		}
	}
	return false;
}

int timer_flush(struct db *db)
{
	int applied = 0;

	for (struct timer_shard *shard = db->shards; shard < db->shards + db->shard_count;
	     shard++) {
		const struct twheel_op *ops = (const void *)shard->ops.data;
		size_t count = shard->ops.size / sizeof(*ops);

		for (size_t done = 0; done < count && applied >= 0; done += applied) {
			applied = twheel_apply_many(shard->timers, ops + done,
						    MIN(count - done, TWHEEL_MAX_BATCH), NULL);
			if (applied == -EDQUOT && arm_in_any_shard(db, ops + done))
				applied = 1;
		}
		buffer_clear(&shard->ops);
	}
	return MIN(applied, 0);
}

/* After a failed batch each expiry gets its own commit, so that one cannot block the others. */
void timer_note_failure(struct db *db)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	db->expiry_batch = MIN_EXPIRY_BATCH;
	if (db->expiries > 1)
		db->isolate_expiries_until_ns = now_ns + 2 * RETRY_NS;
	if (now_ns >= db->failure_period_end_ns) {
		db->failure_period_end_ns = now_ns + RETRY_NS;
		db->failures_in_period = 0;
	}
	db->failures_in_period += !!db->expiries;
}

bool timer_commits_keep_failing(const struct db *db)
{
	return db->failures_in_period >= MAX_FAILURES_PER_RETRY &&
	       twheel_now(CLOCK_MONOTONIC) < db->failure_period_end_ns;
}
