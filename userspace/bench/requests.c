// SPDX-License-Identifier: MIT
/* The inputs of the workloads. They come from a fixed seed, so every peer gets the same ones. */
#include <sys/mman.h>

#include "bench.h"

#define CACHE_LINE 64

static void *map(size_t bytes, int sharing)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    sharing | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		fail("cannot allocate %zu bytes: %m", bytes);
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return map(count * size, MAP_PRIVATE);
}

void *allocate_shared(size_t count, size_t size)
{
	return map(count * size, MAP_SHARED);
}

struct timers *open_timers(const struct job *job, size_t capacity, uint32_t common_us)
{
	struct timers *timers = allocate(1, sizeof(*timers));

	timers->peer = job->peer;
	timers->capacity = capacity;
	timers->batch = job->batch;
	timers->common_us = common_us;
	timers->object_size = (sizeof(struct object) + job->peer->embeds + CACHE_LINE - 1) /
			      CACHE_LINE * CACHE_LINE;
	timers->objects = allocate(capacity, timers->object_size);
	for (size_t id = 0; id < capacity; id++)
		((struct object *)(timers->objects + id * timers->object_size))->id = id;
	job->peer->open(timers);
	return timers;
}

/* The top half of Knuth's 64-bit linear congruential generator. */
uint32_t random_below(uint32_t bound)
{
	static _Thread_local uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * bound >> 32;
}

struct request *make_requests(size_t count, uint32_t least_us, uint32_t spread_us)
{
	struct request *requests = allocate(count, sizeof(*requests));

	for (size_t i = 0; i < count; i++)
		requests[i] = (struct request){ i, least_us + random_below(spread_us) };
	return requests;
}

void shuffle(struct request *requests, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct request *other = &requests[random_below(i + 1)], held = *other;

		*other = requests[i];
		requests[i] = held;
	}
}

void replace_each(struct timers *timers, const struct request *requests, size_t count)
{
	if (timers->peer->replace) {
		timers->peer->replace(timers, requests, count);
	} else {
		timers->peer->cancel(timers, requests, count);
		timers->peer->arm(timers, requests, count);
	}
}

int64_t timed(change_fn change, struct timers *timers, const struct request *requests, size_t count)
{
	int64_t start = work_clock();

	change(timers, requests, count);
	return work_clock() - start;
}

int64_t choose_origin(const struct job *job, size_t count)
{
	size_t sample = smaller(count, 1000);
	struct request *requests = make_requests(sample, MINUTE_US, 0);
	struct timers *timers = open_timers(job, sample, 0);
	int64_t lead = timed(job->peer->arm, timers, requests, sample) * count / sample;

	job->peer->cancel(timers, requests, sample);
	/* A large set costs more per timer than the sample, and a real CPU has other work. */
	lead *= mode == MODE_ICOUNT ? 2 : 3;
	lead += (mode == MODE_ICOUNT ? 10 : 100) * TWHEEL_MSEC;
	return (now_ns() + lead * patience) / TWHEEL_MSEC * TWHEEL_MSEC;
}

void expect_expired(const struct timers *timers, size_t count)
{
	if (timers->expired != count)
		fail("%zu timers expired, where %zu should have", timers->expired, count);
}
