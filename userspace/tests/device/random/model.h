/* SPDX-License-Identifier: MIT */
/*
 * What a queue may do, for any interleaving of its callers.
 *
 * Every ARM is an "arming" whose number travels in the timer's data. Most keys have one owner, who
 * alone arms and cancels them and so knows which arming each holds. Anyone may read or take any
 * timer, so an owner can find its timer gone before the consumer has told the model; that debt is
 * checked when the round ends. Everyone arms and cancels the few contested keys, for which the
 * model balances timers created against timers ended.
 *
 * The model lives in shared memory. Its lock is never held across a call to the queue.
 */
#ifndef TWHEEL_TESTS_MODEL_H
#define TWHEEL_TESTS_MODEL_H

#include <pthread.h>
#include <twheel.h>

#include "../support/tasks.h"

#define MAX_KEYS 16384
#define MAX_ARMINGS 300000
#define CONTESTED_KEYS 4 /* the first ones */

/* Cell n serves all_clocks[n % CLOCK_COUNT], and only ever rises. */
#define CELLS 12

/* A timer is due either within a second, or no sooner than this. */
#define FAR HOUR

/* The one that TWHEEL_BACKEND_BEST gives, by name, so that children share the module's queues. */
enum twheel_backend backend_under_test(void);

struct instant {
	int64_t on[CLOCK_BOOTTIME + 1];
	int64_t cells[CELLS];
	uint64_t retired; /* how many armings had been retired */
};

struct arming {
	struct twheel_op op;
	uint32_t slot; /* which key */
	uint8_t clock; /* the one it runs on */
	int64_t earliest, latest; /* bounds on its first deadline */
	bool due_when_armed, ordered;
	bool consumed; /* taken, or for a one-shot timer read */
	bool missed; /* its owner found it gone */
	uint64_t retired; /* when it was withdrawn, refused or consumed; else 0 */
	int64_t first_read, last_read; /* the span of a periodic timer's events... */
	uint64_t periods; /* ...and how many periods they accounted for */
};

struct model {
	pthread_mutex_t lock;
	struct twheel *queue;
	struct twheel_cell cells[CELLS];
	int64_t resolution_ns;
	uint64_t max_timers;
	uint64_t retired;
	uint32_t held[MAX_KEYS]; /* each owned key's arming, or 0 */
	int64_t balance[CONTESTED_KEYS];
	uint32_t armings_used;
	struct arming armings[MAX_ARMINGS];
};

/* The last tick that one reader has seen on each clock. */
struct reader {
	int64_t tick[CLOCK_BOOTTIME + 1];
};

/* The default, a coarse one or a fine one. */
struct twheel_config random_resolution(void);

/* Opens a queue with a random configuration. */
struct model *model_new(void);
void model_free(struct model *model);

uint64_t key_of(uint32_t slot);
uint32_t slot_of(uint64_t key);

/* Each makes one call, or for a listing several, and fails the test if the model disagrees. */

/* The operation at index @invalid, if that is below @count, must be refused. Sets each data. */
void model_submit(struct model *model, struct twheel_op *ops, int count, int invalid);
int model_read(struct model *model, struct reader *reader, int count, int64_t timeout_ns);
void model_take(struct model *model, int count);

/* The caller must own the key. Returns its state. */
int model_get(struct model *model, uint32_t slot);

/* The caller must own the keys from @first up to @end. Returns how many timers it met. */
int model_list(struct model *model, uint32_t first, uint32_t end);

/* Once every other caller has finished: waits for the near timers, and settles all accounts. */
void model_audit(struct model *model, uint32_t keys);

#define MAX_CALL 400

#endif
