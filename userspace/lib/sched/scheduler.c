// SPDX-License-Identifier: MIT
/* A scheduler as a whole: making, locking and freeing it. */
#include "scheduler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define TABLES_IN_ADDRESS_SPACE 256

bool twheel_sched_lock(struct twheel_sched *sched)
{
	if (sched_is_inherited(sched))
		return false;
	if (pthread_mutex_trylock(&sched->lock)) {
		pthread_mutex_lock(&sched->turnstile);
		pthread_mutex_lock(&sched->lock);
		pthread_mutex_unlock(&sched->turnstile);
	}
	return true;
}

void twheel_sched_unlock(struct twheel_sched *sched)
{
	if (!sched_is_inherited(sched))
		pthread_mutex_unlock(&sched->lock);
}

/* Only unlocking would not do: we would have the lock back before its waiter had woken. */
void twheel_sched_pause(struct twheel_sched *sched)
{
	pthread_mutex_unlock(&sched->lock);
	pthread_mutex_lock(&sched->turnstile);
	pthread_mutex_lock(&sched->lock);
	pthread_mutex_unlock(&sched->turnstile);
}

void twheel_sched_refuse(struct twheel_sched *sched, int error)
{
	sched->refusal = error;
	__atomic_store_n(&sched->open_in, ~sched->forks, __ATOMIC_RELAXED);
	__atomic_store_n(&sched->plain_in, ~sched->forks, __ATOMIC_RELAXED);
	/* For the calls that are already past those. */
	for (uint32_t i = 1; i < sched->nr_chunks; i++) {
		chunk_lock(sched->chunks[i]);
		sched->chunks[i]->usable = 0;
		chunk_unlock(sched->chunks[i]);
	}
}

struct twheel_table *twheel_sched_open_table(struct twheel_sched *sched)
{
	struct twheel_table *table;
	int error;

	if (sched->manual)
		error = twheel_manual_table_open(&table, sched->manual, CLOCK_MONOTONIC,
						 sched->table_entries);
	else
		error = twheel_table_open(&table, twheel_get_backend(sched->queue), CLOCK_MONOTONIC,
					  sched->table_entries, 0);
	if (error)
		return NULL;
	if (twheel_configure(twheel_table_queue(table), &sched->config) ||
	    twheel_waiting_watch(&sched->waiting, twheel_fd(twheel_table_queue(table)))) {
		twheel_table_close(table);
		return NULL;
	}
	twheel_table_queue(table)->brief = true;
	return table;
}

static void free_slots(struct chunk *chunk, bool has_crons)
{
	for (uint32_t place = 0; has_crons && chunk->live && place < chunk->fresh; place++)
		if (chunk->slots[place].state != SLOT_FREE && chunk->slots[place].is_cron)
			free(chunk->slots[place].firings);
	twheel_chunk_free(chunk);
}

/* Closes descriptors and never changes what they refer to, which a parent may share. */
static void destroy(struct twheel_sched *sched)
{
	twheel_waiting_destroy(&sched->waiting);
	if (sched->alarm_fd >= 0)
		close(sched->alarm_fd);
	twheel_table_close(sched->table);
	twheel_table_close(sched->old_table);
	twheel_close(sched->queue);
	twheel_order_destroy(&sched->order);
	for (uint32_t i = 1; i < sched->nr_chunks; i++)
		free_slots(sched->chunks[i], sched->has_crons && !sched_is_inherited(sched));
	munmap(sched, sizeof(*sched));
}

static bool clock_is_coarse(void)
{
	struct timespec resolution;

	return clock_getres(CLOCK_MONOTONIC, &resolution) || resolution.tv_nsec != 1;
}

/* A table takes address space for all of its entries. Slots beyond them have keyed timers. */
static uint32_t table_entries(void)
{
	uint32_t entries = sizeof(long) == 8 ? 1U << 24 : 1U << 20;
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	while (entries > 2 * CHUNK_SLOTS &&
	       entries * sizeof(struct twheel_entry) > limit.rlim_cur / TABLES_IN_ADDRESS_SPACE)
		entries /= 2;
	return entries;
}

static int open_timers(struct twheel_sched *sched, enum twheel_backend backend)
{
	int error = twheel_waiting_init(&sched->waiting);

	if (!error)
		error = sched->manual ? twheel_manual_open(&sched->queue, sched->manual) :
					twheel_open(&sched->queue, backend, 0);
	if (!error)
		error = twheel_configure(sched->queue, &sched->config);
	if (!error)
		error = twheel_waiting_watch(&sched->waiting, twheel_fd(sched->queue));
	if (error)
		return error;
	sched->queue->brief = true;
	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE)
		sched->table = twheel_sched_open_table(sched);
	sched->facade = (struct twheel){
		.ops = &twheel_sched_facades[twheel_get_backend(sched->queue)],
		.fd = sched->waiting.fd,
		.fallback_error = twheel_fallback_error(sched->queue),
		.manual = sched->manual,
	};
	return 0;
}

static int create(struct twheel_sched **result, enum twheel_sched_mode mode,
		  enum twheel_backend backend, struct twheel_manual *manual,
		  const struct twheel_config *config)
{
	struct twheel_sched *sched;
	int error;

	if ((unsigned int)mode > TWHEEL_SCHED_DELAY_QUEUE || (config && config->cells))
		return -EINVAL;
	sched = twheel_map_zeroes(sizeof(*sched));
	if (!sched)
		return -ENOMEM;
	/* Schedulers side by side would otherwise make huge pages of their empty @chunks. */
	madvise(sched, sizeof(*sched), MADV_NOHUGEPAGE);
	sched->mode = mode;
	sched->manual = manual;
	if (config)
		sched->config = *config;
	/* The cap is ours to keep: a task in a batch is pending, yet has no timer. */
	if (sched->config.max_timers < SIZE_MAX)
		sched->max_pending = sched->config.max_timers;
	sched->config.max_timers = 0;
	sched->counts_turns = manual || clock_is_coarse();
	sched->forks = twheel_forks_watch();
	sched->open_in = sched->forks;
	sched->plain_in = sched->max_pending || sched->counts_turns ? ~sched->forks : sched->forks;
	sched->table_entries = table_entries();
	sched->nr_chunks = 1;
	sched->alarm_fd = -1;
	error = open_timers(sched, backend);
	if (error) {
		destroy(sched);
		return error;
	}
	pthread_mutex_init(&sched->turnstile, NULL);
	pthread_mutex_init(&sched->lock, NULL);
	pthread_cond_init(&sched->callback_done, NULL);
	*result = sched;
	return 0;
}

int twheel_sched_new(struct twheel_sched **sched, enum twheel_sched_mode mode,
		     enum twheel_backend backend, const struct twheel_config *config)
{
	return create(sched, mode, backend, NULL, config);
}

int twheel_manual_sched_new(struct twheel_sched **sched, struct twheel_manual *manual,
			    enum twheel_sched_mode mode, const struct twheel_config *config)
{
	return manual ? create(sched, mode, TWHEEL_BACKEND_PROCESS, manual, config) : -EINVAL;
}

void twheel_sched_free(struct twheel_sched *sched)
{
	if (!sched)
		return;
	if (!twheel_sched_lock(sched)) {
		/* A child's copy may be half-way through another thread's call. */
		if (!pthread_mutex_trylock(&sched->lock)) {
			pthread_mutex_unlock(&sched->lock);
			destroy(sched);
		}
		return;
	}
	twheel_sched_halt(sched);
	twheel_sched_unlock(sched);
	if (sched->has_worker)
		pthread_join(sched->worker, NULL);
	pthread_cond_destroy(&sched->callback_done);
	pthread_mutex_destroy(&sched->lock);
	pthread_mutex_destroy(&sched->turnstile);
	destroy(sched);
}

const struct twheel *twheel_sched_queue(const struct twheel_sched *sched)
{
	return &sched->facade;
}

int twheel_sched_fd(const struct twheel_sched *sched)
{
	return sched->facade.fd;
}
