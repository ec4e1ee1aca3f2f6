/* SPDX-License-Identifier: MIT */
/*
 * A scheduler's descriptor, and the threads that sleep until it is readable.
 *
 * Only one of them watches it, so that a task wakes one. The next few sleep on seats: epolls that
 * hold the descriptor but ask nothing of it. When the watcher leaves, it turns a seat into the
 * watcher's, which wakes nobody. Any others stand, and one is woken only if every seat is empty.
 * One shared epoll_wait() would be simpler, but fails with EINTR when a process is stopped and
 * continued.
 */
#ifndef TWHEEL_SCHED_WAITING_H
#define TWHEEL_SCHED_WAITING_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define SEATS 8

/* All of it is under the scheduler's lock. */
struct waiting {
	int fd;
	int bell_fd; /* an eventfd in @fd */
	bool ringing;
	bool stop_unseen; /* a stop has not been reported yet */

	unsigned int sleepers;
	bool watched;
	unsigned int nr_seats;
	struct seat {
		int fd;
		bool taken, watches;
	} seats[SEATS];
	unsigned int standing;
	bool summoned; /* one of those is on its way */
	uint32_t summonses; /* the futex on which they stand */
};

/* Destroy it even if this fails. */
int twheel_waiting_init(struct waiting *waiting);
void twheel_waiting_destroy(struct waiting *waiting);

int twheel_waiting_watch(struct waiting *waiting, int fd);
void twheel_waiting_unwatch(struct waiting *waiting, int fd);

/* Holds the descriptor readable, for as long as there is @work or a stop to report. */
void twheel_waiting_ring(struct waiting *waiting, bool work);

/* When a time-out that starts now ends. */
int64_t twheel_waiting_deadline(int64_t timeout_ns);

/* Drops @lock and sleeps until there may be work, or @until_ns; returns 0 if that had passed. */
int twheel_waiting_sleep(struct waiting *waiting, pthread_mutex_t *lock, int64_t until_ns);

/* Ends a dispatch or take that is about to return @result. */
void twheel_waiting_leave(struct waiting *waiting, int result);

#endif
