/* SPDX-License-Identifier: MIT */
/*
 * libtwheel: millions of timers on one file descriptor. See libtwheel(3).
 *
 * Errors: a function that can fail returns a negative errno value, which
 * twheel_strerror() explains. errno itself means nothing afterwards.
 *
 * Threads: any number may use one queue at once, until it is closed. A batch
 * belongs to one thread at a time.
 *
 * Times are signed nanoseconds. A clock is CLOCK_MONOTONIC, CLOCK_BOOTTIME or
 * CLOCK_REALTIME.
 */
#ifndef TWHEEL_H
#define TWHEEL_H

#include <linux/twheel.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TWHEEL_VERSION "1.0.0"

#define TWHEEL_USEC 1000LL
#define TWHEEL_MSEC 1000000LL
#define TWHEEL_SEC 1000000000LL

/* The version of the library that is running. */
const char *twheel_version(void);

/* Explains a negative return value and, where it can, says what to do. */
const char *twheel_strerror(int error);

int64_t twheel_now(int clock);

/* Queues */

struct twheel;

enum twheel_backend {
	TWHEEL_BACKEND_KERNEL, /* /dev/twheel, or an error */
	TWHEEL_BACKEND_PROCESS, /* the same wheel, inside this process */
	TWHEEL_BACKEND_BEST, /* $TWHEEL_BACKEND if set, else the first that works */
};

#define TWHEEL_OPEN_INHERIT (1U << 0) /* keep the descriptor open across exec */

int twheel_open(struct twheel **queue, enum twheel_backend backend, unsigned int flags);

/* Wraps a descriptor of /dev/twheel. On success the queue owns it. */
int twheel_adopt(struct twheel **queue, int fd);

/* Accepts NULL. */
void twheel_close(struct twheel *queue);

/* Readable when twheel_read() should be called, which may then return 0. */
int twheel_fd(const struct twheel *queue);

/* TWHEEL_BACKEND_KERNEL or TWHEEL_BACKEND_PROCESS. */
enum twheel_backend twheel_get_backend(const struct twheel *queue);

/* The error that kept TWHEEL_BACKEND_BEST from the kernel, or 0. */
int twheel_fallback_error(const struct twheel *queue);

int twheel_configure(struct twheel *queue, const struct twheel_config *config);
int twheel_get_info(struct twheel *queue, struct twheel_info *info);

/* Has @eventfd signalled whenever events are added; -1 detaches. Kernel only. */
int twheel_set_eventfd(struct twheel *queue, int eventfd);

/* Timers */

static inline struct twheel_op twheel_op_arm(uint64_t key, uint64_t data, int64_t delay_ns)
{
	struct twheel_op op = { key, data, delay_ns, 0, TWHEEL_OP_ARM, 0, 0, 0 };

	return op;
}

static inline struct twheel_op twheel_op_arm_at(uint64_t key, uint64_t data, uint8_t clock,
						int64_t deadline_ns)
{
	struct twheel_op op = { key, data, deadline_ns, 0, TWHEEL_OP_ARM, clock, TWHEEL_F_ABS, 0 };

	return op;
}

static inline struct twheel_op twheel_op_cancel(uint64_t key)
{
	struct twheel_op op = { key, 0, 0, 0, TWHEEL_OP_CANCEL, 0, 0, 0 };

	return op;
}

/* These return the state that the key had: TWHEEL_ABSENT, _PENDING or _EXPIRED. */
int twheel_apply(struct twheel *queue, const struct twheel_op *op);
int twheel_arm(struct twheel *queue, uint64_t key, uint64_t data, int64_t delay_ns);
int twheel_cancel(struct twheel *queue, uint64_t key);

/*
 * Applies up to TWHEEL_MAX_BATCH operations in order. One that fails ends the
 * call, which returns how many were applied, or the error if that is none.
 * @results, unless NULL, gets each key's earlier state, or the error.
 */
int twheel_apply_many(struct twheel *queue, const struct twheel_op *ops, size_t count,
		      int32_t *results);

/*
 * Returns how many events it stored: 0 once @timeout_ns has passed, and -EINTR
 * after a signal. A time-out of 0 does not wait; TWHEEL_NEVER waits for ever.
 */
int twheel_read(struct twheel *queue, struct twheel_event *events, size_t count,
		int64_t timeout_ns);

/* Returns the key's state and, if it exists, the operation that would recreate it. */
int twheel_get(struct twheel *queue, uint64_t key, struct twheel_op *op);

/* Lists timers as twheel_get() would, from *@cursor = 0. Returns how many; 0 at the end. */
int twheel_list_timers(struct twheel *queue, uint64_t *cursor, struct twheel_op *ops, size_t count);

/* The same, but removes the timers that it lists. */
int twheel_take_timers(struct twheel *queue, struct twheel_op *ops, size_t count);

/* Batches: operations that are buffered until they are flushed */

struct twheel_batch;

int twheel_batch_new(struct twheel_batch **batch, struct twheel *queue);

/* Drops what was not flushed. Accepts NULL. */
void twheel_batch_free(struct twheel_batch *batch);

/* A delay counts from this call, not from the flush. */
int twheel_batch_add(struct twheel_batch *batch, const struct twheel_op *op);

/* Returns 0, or an error; the operation that failed and those after it stay in the batch. */
int twheel_batch_flush(struct twheel_batch *batch);

size_t twheel_batch_count(const struct twheel_batch *batch);

/* Removes the first operation, such as the one that failed, into @op. Returns 1, or 0 if empty. */
int twheel_batch_pop(struct twheel_batch *batch, struct twheel_op *op);

/* Cells: postponing without a system call. Set twheel_config.cells first. */

struct twheel_cell {
	int64_t *deadline_ns;
	uint32_t index; /* for twheel_op.cell */
};

/*
 * Hands out a cleared cell. The record of which are free is this handle's own, so among
 * processes that share a queue, one hands them out and the others use twheel_cell_at().
 */
int twheel_cell_alloc(struct twheel *queue, struct twheel_cell *cell);

/* Cancel the cell's timers first. */
int twheel_cell_free(struct twheel *queue, const struct twheel_cell *cell);

/* Finds cell number @index and leaves its value alone. */
int twheel_cell_at(struct twheel *queue, uint32_t index, struct twheel_cell *cell);

/*
 * Arms @op, a one-shot timer, on @cell and sets the cell to its deadline, be that earlier
 * or later than before. Returns as twheel_apply() does.
 */
int twheel_cell_reset(struct twheel *queue, const struct twheel_cell *cell,
		      const struct twheel_op *op);

/* Postpones the cell's timers to @deadline_ns, on their clock. Never brings them forward. */
static inline void twheel_cell_touch(const struct twheel_cell *cell, int64_t deadline_ns)
{
	int64_t *shared = cell->deadline_ns;
	int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);

	while (seen < deadline_ns &&
	       !__atomic_compare_exchange_n(shared, &seen, deadline_ns, 1, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED))
		;
}

/* Cron expressions */

struct twheel_cron;

/*
 * Parses classic cron's five fields, or Quartz's six or seven. @zone names a zone of the tz
 * database; NULL is UTC. On -EINVAL, @why (which may be NULL) names the field or zone at fault.
 */
int twheel_cron_parse(struct twheel_cron **cron, const char *expression, const char *zone,
		      char *why, size_t why_size);

/* The first firing after @after_ns, both on CLOCK_REALTIME, or TWHEEL_NEVER. */
int64_t twheel_cron_next(const struct twheel_cron *cron, int64_t after_ns);

/* Accepts NULL. */
void twheel_cron_free(struct twheel_cron *cron);

#ifdef __cplusplus
}
#endif

#endif /* TWHEEL_H */
