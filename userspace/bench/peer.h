/* SPDX-License-Identifier: MIT */
/*
 * What a workload asks of a timer implementation. Calls take arrays, so that each peer runs
 * its own tight loop and nobody pays for an indirect call per timer.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <stdbool.h>
#include <twheel.h>

#define USEC_PER_MSEC 1000U
#define USEC_PER_SEC 1000000U
#define MAX_BATCH 4096

struct request {
	uint32_t id;
	uint32_t delay_us;
};

/*
 * What the caller has for each timer, such as a connection. It fills one cache line, or as many as
 * the peer's timer needs. Every change and every delivery writes to it, as a real program's would.
 */
struct object {
	uint32_t id, uses;
	uint64_t timer[]; /* what the peer has its caller embed */
};

/* One queue or loop, as the workload sees it. */
struct timers {
	const struct peer *peer;
	void *state; /* the peer's own */
	char *objects;
	size_t object_size;
	size_t capacity; /* ids are below this */
	size_t batch; /* operations or events per system call, where the peer has a choice */
	uint32_t common_us; /* if not 0, every delay is this one */
	int64_t origin; /* if not 0, delays count from this CLOCK_MONOTONIC time */
	size_t expired;
	void (*on_expiry)(struct timers *timers, uint32_t id); /* may be NULL */
	void *context;
};

typedef void (*change_fn)(struct timers *timers, const struct request *requests, size_t count);

struct peer {
	const char *name;
	size_t embeds; /* bytes in each of the caller's objects */
	bool wheel; /* uses a twheel queue, and so a back end */
	bool shared; /* a forked process can re-arm */
	bool defers; /* looks at a cancelled or postponed timer again, near its old deadline */
	bool costly; /* thousands of instructions per change, and none of it deferred */
	bool searches; /* finds a timer by walking from the oldest */
	/* Makes the queue or loop. NULL if this build lacks the peer. */
	void (*open)(struct timers *timers);
	change_fn arm, rearm, cancel;
	/* Optional: cancels and arms each id before it goes on to the next. */
	change_fn replace;
	/* One turn of the event loop, which calls deliver() for what has expired. */
	void (*turn)(struct timers *timers, bool block);
	/* Optional: how long the loop may sleep. */
	int64_t (*due_in)(struct timers *timers);
	/* Optional: has a turn end when @fd is readable. */
	void (*watch)(struct timers *timers, int fd);
};

extern const struct peer peer_local, peer_table, peer_sched, peer_sched_after;
extern const struct peer peer_keyed, peer_cell, peer_fine;
extern const struct peer peer_timerfd, peer_timerfd_pool, peer_posix, peer_uring;
extern const struct peer peer_libuv, peer_libev, peer_libev_lazy, peer_libev_mutex;
extern const struct peer peer_libevent, peer_libevent_locks, peer_timeout_c;

/* What twheel's peers run on. */
extern enum twheel_backend backend;

/* Writes to the caller's object, and returns the timer inside it. */
static inline void *use_object(const struct timers *timers, uint32_t id)
{
	struct object *object = (struct object *)(timers->objects + id * timers->object_size);

	object->uses++;
	return object->timer;
}

static inline uint32_t id_of(const void *timer)
{
	return ((const struct object *)timer - 1)->id;
}

static inline void deliver(struct timers *timers, uint32_t id)
{
	use_object(timers, id);
	timers->expired++;
	if (timers->on_expiry)
		timers->on_expiry(timers, id);
}

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * TWHEEL_SEC + time.tv_nsec;
}

static inline int64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* A deadline if there is an origin, and otherwise a delay. */
static inline int64_t time_of(const struct timers *timers, const struct request *request)
{
	return timers->origin + request->delay_us * TWHEEL_USEC;
}

static inline struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ ns / TWHEEL_SEC, ns % TWHEEL_SEC };
}

static inline size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Each measurement has a process of its own, so a failure just exits, and nothing is freed. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These fail on a negative result: one explains it with errno, the other takes it as -errno. */
#define SYSTEM(call)                           \
	({                                     \
		long result_ = (call);         \
		if (result_ < 0)               \
			fail("%s: %m", #call); \
		result_;                       \
	})
#define LIBRARY(call)                                                    \
	({                                                               \
		__auto_type result_ = (call);                            \
		if (result_ < 0)                                         \
			fail("%s: %s", #call, twheel_strerror(result_)); \
		result_;                                                 \
	})

/* One turn of a twheel queue. @events has room for a batch. */
static inline void deliver_events(struct timers *timers, struct twheel *queue,
				  struct twheel_event *events, bool block)
{
	size_t count = LIBRARY(twheel_read(queue, events, timers->batch, block ? TWHEEL_NEVER : 0));

	for (size_t i = 0; i < count; i++)
		deliver(timers, events[i].key);
}

void sleep_until(int64_t deadline);

/* Zeroed, and already faulted in. */
void *allocate(size_t count, size_t size);
void *allocate_shared(size_t count, size_t size);

#endif
