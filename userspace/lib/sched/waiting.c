// SPDX-License-Identifier: MIT
#include "waiting.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <twheel.h>
#include <unistd.h>

#include "../backend.h"
#include "../saturate.h"

struct sleeper {
	struct waiting *waiting;
	pthread_mutex_t *lock;
	int fd; /* to poll, or -1 if it stands */
	struct seat *seat; /* or NULL */
	uint32_t summonses;
};

static int control(int epoll, int operation, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };

	return epoll_ctl(epoll, operation, fd, &event) ? -errno : 0;
}

int twheel_waiting_init(struct waiting *waiting)
{
	waiting->bell_fd = -1;
	waiting->fd = epoll_create1(EPOLL_CLOEXEC);
	if (waiting->fd < 0)
		return -errno;
	waiting->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return waiting->bell_fd < 0 ? -errno : twheel_waiting_watch(waiting, waiting->bell_fd);
}

void twheel_waiting_destroy(struct waiting *waiting)
{
	for (unsigned int i = 0; i < waiting->nr_seats; i++)
		close(waiting->seats[i].fd);
	if (waiting->bell_fd >= 0)
		close(waiting->bell_fd);
	if (waiting->fd >= 0)
		close(waiting->fd);
}

int twheel_waiting_watch(struct waiting *waiting, int fd)
{
	return control(waiting->fd, EPOLL_CTL_ADD, fd, EPOLLIN);
}

void twheel_waiting_unwatch(struct waiting *waiting, int fd)
{
	control(waiting->fd, EPOLL_CTL_DEL, fd, 0);
}

void twheel_waiting_ring(struct waiting *waiting, bool work)
{
	bool wanted = work || waiting->stop_unseen;
	eventfd_t count;

	if (wanted && !waiting->ringing)
		eventfd_write(waiting->bell_fd, 1);
	else if (!wanted && waiting->ringing)
		eventfd_read(waiting->bell_fd, &count);
	waiting->ringing = wanted;
}

int64_t twheel_waiting_deadline(int64_t timeout_ns)
{
	return timeout_ns > 0 ? saturating_add(twheel_now(CLOCK_MONOTONIC), timeout_ns) : 0;
}

static struct seat *find_seat(struct waiting *waiting, bool taken)
{
	for (unsigned int i = 0; i < waiting->nr_seats; i++)
		if (waiting->seats[i].taken == taken)
			return &waiting->seats[i];
	return NULL;
}

static struct seat *add_seat(struct waiting *waiting)
{
	int fd = waiting->nr_seats < SEATS ? epoll_create1(EPOLL_CLOEXEC) : -1;

	if (fd < 0)
		return NULL;
	if (control(fd, EPOLL_CTL_ADD, waiting->fd, 0)) {
		close(fd);
		return NULL;
	}
	waiting->seats[waiting->nr_seats].fd = fd;
	return &waiting->seats[waiting->nr_seats++];
}

static void set_watching(struct waiting *waiting, struct seat *seat, bool watches)
{
	control(seat->fd, EPOLL_CTL_MOD, waiting->fd, watches ? EPOLLIN : 0);
	seat->watches = watches;
	waiting->watched = watches;
}

static void lie_down(struct sleeper *sleeper)
{
	struct waiting *waiting = sleeper->waiting;

	waiting->sleepers++;
	if (!waiting->watched) {
		waiting->watched = true;
		sleeper->fd = waiting->fd;
	} else {
		sleeper->seat = find_seat(waiting, false) ?: add_seat(waiting);
		if (sleeper->seat) {
			sleeper->seat->taken = true;
			sleeper->fd = sleeper->seat->fd;
		} else {
			waiting->standing++;
			sleeper->summonses = waiting->summonses;
		}
	}
	pthread_mutex_unlock(sleeper->lock);
}

static void get_up(struct sleeper *sleeper)
{
	struct waiting *waiting = sleeper->waiting;

	pthread_mutex_lock(sleeper->lock);
	waiting->sleepers--;
	if (sleeper->seat) {
		sleeper->seat->taken = false;
		if (sleeper->seat->watches)
			set_watching(waiting, sleeper->seat, false);
	} else if (sleeper->fd >= 0) {
		waiting->watched = false;
	} else {
		waiting->standing--;
		waiting->summoned = false;
	}
}

/* A thread that is cancelled in its sleep must not take the watch with it. */
static void abandon(void *arg)
{
	struct sleeper *sleeper = arg;

	get_up(sleeper);
	twheel_waiting_leave(sleeper->waiting, 0);
	pthread_mutex_unlock(sleeper->lock);
}

/* Like ppoll(), this can be cancelled and, because it has a time-out, ends at any handler. */
static int stand(const struct sleeper *sleeper, int64_t left_ns)
{
	int64_t seconds = left_ns / TWHEEL_SEC;
	long left[2] = { seconds < INT32_MAX ? seconds : INT32_MAX, left_ns % TWHEEL_SEC };
	bool interrupted;
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	interrupted = syscall(SYS_futex, &sleeper->waiting->summonses, FUTEX_WAIT_PRIVATE,
			      sleeper->summonses, left) &&
		      errno == EINTR;
	pthread_setcanceltype(type, NULL);
	return interrupted ? -EINTR : 0;
}

int twheel_waiting_sleep(struct waiting *waiting, pthread_mutex_t *lock, int64_t until_ns)
{
	struct sleeper sleeper = { .waiting = waiting, .lock = lock, .fd = -1 };
	int64_t left_ns = until_ns ? until_ns - twheel_now(CLOCK_MONOTONIC) : 0;
	int result;

	if (left_ns <= 0)
		return 0;
	lie_down(&sleeper);
	pthread_cleanup_push(abandon, &sleeper);
	result = sleeper.fd >= 0 ? twheel_wait_readable(sleeper.fd, left_ns) :
				   stand(&sleeper, left_ns);
	pthread_cleanup_pop(0);
	get_up(&sleeper);
	return result ?: 1;
}

void twheel_waiting_leave(struct waiting *waiting, int result)
{
	struct seat *seat;

	/* A loop that goes on polling a stopped scheduler must not spin. */
	if (result == -ESHUTDOWN && !waiting->sleepers) {
		waiting->stop_unseen = false;
		twheel_waiting_ring(waiting, false);
	}
	if (waiting->watched)
		return;
	seat = find_seat(waiting, true);
	if (seat) {
		set_watching(waiting, seat, true);
	} else if (waiting->standing && !waiting->summoned) {
		waiting->summoned = true;
		__atomic_add_fetch(&waiting->summonses, 1, __ATOMIC_RELAXED);
		syscall(SYS_futex, &waiting->summonses, FUTEX_WAKE_PRIVATE, 1);
	}
}
