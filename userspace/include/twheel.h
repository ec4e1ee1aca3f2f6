/* SPDX-License-Identifier: MIT */
/*
 * libtwheel: millions of timers on one file descriptor. See libtwheel(3).
 *
 * Errors: a function that can fail returns a negative errno value, which
 * twheel_strerror() explains, unless the function has a @why of its own. errno
 * itself means nothing afterwards.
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

#define TWHEEL_VERSION "1.2.0"
#define TWHEEL_VERSION_MAJOR 1
#define TWHEEL_VERSION_MINOR 2
#define TWHEEL_VERSION_PATCH 0

/* The version as one number, for #if: 10200 is 1.2.0. */
#define TWHEEL_VERSION_NUMBER \
	(TWHEEL_VERSION_MAJOR * 10000 + TWHEEL_VERSION_MINOR * 100 + TWHEEL_VERSION_PATCH)

/* The library also exports each of these helpers, for other languages. */
#ifndef TWHEEL_INLINE
#define TWHEEL_INLINE static inline
#endif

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
	TWHEEL_BACKEND_BEST, /* $TWHEEL_BACKEND if set, else the module if it is usable */
};

#define TWHEEL_OPEN_INHERIT (1U << 0) /* keep the descriptor open across exec */

int twheel_open(struct twheel **queue, enum twheel_backend backend, unsigned int flags);

/* Wraps a descriptor of /dev/twheel. On success the queue owns it. */
int twheel_adopt(struct twheel **queue, int fd);

/* Accepts NULL. */
void twheel_close(struct twheel *queue);

/* The descriptor is readable when twheel_read() should be called, which may then return 0. */
int twheel_fd(const struct twheel *queue);

/* TWHEEL_BACKEND_KERNEL or TWHEEL_BACKEND_PROCESS. */
enum twheel_backend twheel_get_backend(const struct twheel *queue);

/* Returns the error that kept TWHEEL_BACKEND_BEST from using the module, or 0. */
int twheel_fallback_error(const struct twheel *queue);

/* Nanoseconds until twheel_read() should be called: 0 for now, TWHEEL_NEVER, or an error. */
int64_t twheel_due_in(const struct twheel *queue);

/* Like twheel_now(), but on the queue's manual clock if it has one. */
int64_t twheel_queue_now(const struct twheel *queue, int clock);

int twheel_configure(struct twheel *queue, const struct twheel_config *config);
int twheel_get_info(const struct twheel *queue, struct twheel_info *info);

/* Makes the queue signal @eventfd whenever it gains events; -1 stops that. Needs the module. */
int twheel_set_eventfd(struct twheel *queue, int eventfd);

/* Timers */

TWHEEL_INLINE struct twheel_op twheel_op_arm(uint64_t key, uint64_t data, int64_t delay_ns)
{
	struct twheel_op op = { key, data, delay_ns, 0, TWHEEL_OP_ARM, 0, 0, 0 };

	return op;
}

TWHEEL_INLINE struct twheel_op twheel_op_arm_at(uint64_t key, uint64_t data, uint8_t clock,
						int64_t deadline_ns)
{
	struct twheel_op op = { key, data, deadline_ns, 0, TWHEEL_OP_ARM, clock, TWHEEL_F_ABS, 0 };

	return op;
}

TWHEEL_INLINE struct twheel_op twheel_op_cancel(uint64_t key)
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

/* Like twheel_list_timers(), but removes the timers that it lists. */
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
 * Allocates a cell and clears it. Each handle keeps its own record of which cells are free. So if
 * processes share a queue, only one of them may allocate, and the others use twheel_cell_at().
 */
int twheel_cell_alloc(struct twheel *queue, struct twheel_cell *cell);

/* Cancel the cell's timers first. */
int twheel_cell_free(struct twheel *queue, const struct twheel_cell *cell);

/* Finds cell number @index and leaves its value alone. */
int twheel_cell_at(struct twheel *queue, uint32_t index, struct twheel_cell *cell);

/*
 * Arms @op, an unconditional one-shot timer, on @cell. It also sets the cell to that timer's
 * deadline, even if that is earlier than before. Returns as twheel_apply() does.
 */
int twheel_cell_reset(struct twheel *queue, const struct twheel_cell *cell,
		      const struct twheel_op *op);

/* Postpones the cell's timers to @deadline_ns, on their clock. Never brings them forward. */
TWHEEL_INLINE void twheel_cell_touch(const struct twheel_cell *cell, int64_t deadline_ns)
{
	int64_t *shared = cell->deadline_ns;
	int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);

	while (seen < deadline_ns &&
	       !__atomic_compare_exchange_n(shared, &seen, deadline_ns, 1, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED))
		;
}

/* Tables: numbered timers in shared memory, set and cleared without a system call */

struct twheel_table;

/* Entries take memory only once they are armed. @backend and @flags are as for twheel_open(). */
int twheel_table_open(struct twheel_table **table, enum twheel_backend backend, int clock,
		      uint32_t entries, unsigned int flags);

/* Wraps the descriptor of another process's table. On success the table owns it. */
int twheel_table_adopt(struct twheel_table **table, int fd);

/* Accepts NULL. */
void twheel_table_close(struct twheel_table *table);

/* Returns the table's queue, for reading, listing and settings. An event's key is its entry. */
struct twheel *twheel_table_queue(struct twheel_table *table);

/*
 * These return TWHEEL_PENDING if the entry had a deadline, whose event will now never be read, and
 * TWHEEL_ABSENT if it was idle or a reader has already taken its event.
 */
int twheel_table_arm(struct twheel_table *table, uint32_t entry, int64_t deadline_ns);
int twheel_table_cancel(struct twheel_table *table, uint32_t entry);

/* Arms the entry only if it is pending, so a lease that has expired stays expired. */
int twheel_table_renew(struct twheel_table *table, uint32_t entry, int64_t deadline_ns);

/* Local wheels: for one thread's event loop. No lock, no clock and no descriptor. */

struct twheel_local;

/* Embed a timeout in your own object; all zeros means idle. Do not move or free an armed one. */
struct twheel_timeout {
	void *links[2]; /* the fields are private */
	int64_t deadline_ns;
	uint64_t sequence;
};

/* All times are on one clock of your choice. twheel_local_next() rounds up to @resolution_ns. */
int twheel_local_new(struct twheel_local **wheel, int64_t now_ns, int64_t resolution_ns);

/* Does not touch timeouts that are still armed; zero them to use them again. Accepts NULL. */
void twheel_local_free(struct twheel_local *wheel);

/* @timeout may be idle, or armed on this wheel. */
void twheel_local_arm(struct twheel_local *wheel, struct twheel_timeout *timeout,
		      int64_t deadline_ns);

/* Returns 1 if it was armed, and otherwise 0. */
int twheel_local_cancel(struct twheel_local *wheel, struct twheel_timeout *timeout);

/* Removes the earliest timeout if it is due, or returns NULL. Ties go in the order armed. */
struct twheel_timeout *twheel_local_pop(struct twheel_local *wheel, int64_t now_ns);

/* Returns when to pop again, or TWHEEL_NEVER. That time is never late, but may be early. */
int64_t twheel_local_next(struct twheel_local *wheel);

/* Returns what a pop at @until_ns would, but leaves it armed. @until_ns may be TWHEEL_NEVER. */
struct twheel_timeout *twheel_local_peek(struct twheel_local *wheel, int64_t until_ns);

/*
 * Does up to @budget steps of the sorting that a pop or peek at @until_ns needs, so that the caller
 * can spread a burst over several calls. Returns 1 if no work is left.
 */
int twheel_local_prepare(struct twheel_local *wheel, int64_t until_ns, size_t budget);

/* Returns how many timeouts are armed, including those that are due. */
size_t twheel_local_count(const struct twheel_local *wheel);

TWHEEL_INLINE int twheel_local_armed(const struct twheel_timeout *timeout)
{
	return timeout->links[0] != NULL;
}

/* Returns the deadline that @timeout was last armed for, even after a pop or a cancel. */
TWHEEL_INLINE int64_t twheel_local_deadline(const struct twheel_timeout *timeout)
{
	return timeout->deadline_ns;
}

/* Alarms: one deadline, which is acted on even while its thread is busy, blocked or hung */

/* Only the library makes one, and only twheel_alarm_rang() may look at these fields. */
struct twheel_alarm {
	int64_t deadline_ns;
	const int64_t *bound_ns; /* a deadline after this time cannot have rung yet */
};

/* @signal, unless it is 0, goes to the calling thread each time a deadline passes. */
int twheel_alarm_open(struct twheel_alarm **alarm, enum twheel_backend backend, int signal);

/* Accepts NULL. */
void twheel_alarm_close(struct twheel_alarm *alarm);

/* TWHEEL_BACKEND_KERNEL or TWHEEL_BACKEND_PROCESS. */
enum twheel_backend twheel_alarm_get_backend(const struct twheel_alarm *alarm);

/* The deadline is on CLOCK_MONOTONIC, and TWHEEL_NEVER clears it. Safe in a signal handler. */
int twheel_alarm_set(struct twheel_alarm *alarm, int64_t deadline_ns);

/* Returns 1 from when the deadline has passed until the next set, and otherwise 0. */
TWHEEL_INLINE int twheel_alarm_rang(const struct twheel_alarm *alarm)
{
	int64_t deadline_ns = __atomic_load_n(&alarm->deadline_ns, __ATOMIC_RELAXED);

	/*
	 * 1 is CLOCK_MONOTONIC, whose name a strict -std=c11 hides. The deadline may have been replaced
	 * before the clock was read, so it is loaded again.
	 */
	return __builtin_expect(deadline_ns <= __atomic_load_n(alarm->bound_ns, __ATOMIC_RELAXED),
				0) &&
	       deadline_ns <= twheel_now(1) &&
	       __atomic_load_n(&alarm->deadline_ns, __ATOMIC_RELAXED) <= deadline_ns;
}

/* Cron expressions */

struct twheel_cron;

/*
 * Parses classic cron's five fields, Spring's six, or Quartz's six or seven. @zone is a name of the
 * tz database or an offset such as +08:00; NULL is UTC, or the zone after a leading CRON_TZ=.
 * On -EINVAL, @why (which may be NULL) names the field or zone at fault.
 */
int twheel_cron_parse(struct twheel_cron **cron, const char *expression, const char *zone,
		      char *why, size_t why_size);

/*
 * Returns 1 if @cron may not mean what its author thinks, and 0 otherwise. @text (which may be
 * NULL) gets the reasons, as one line of under 512 bytes.
 */
int twheel_cron_warning(const struct twheel_cron *cron, char *text, size_t size);

/* The first firing after @after_ns, both on CLOCK_REALTIME, or TWHEEL_NEVER. */
int64_t twheel_cron_next(const struct twheel_cron *cron, int64_t after_ns);

/* Accepts NULL. */
void twheel_cron_free(struct twheel_cron *cron);

/*
 * Snapshots: a queue's timers in a file. Both calls return how many timers, or an error that
 * @why (which may be NULL) puts into words.
 */

/* Replaces @path atomically and durably. The queue keeps its timers. */
int64_t twheel_save(struct twheel *queue, const char *path, char *why, size_t why_size);

#define TWHEEL_RESTORE_PAUSED (1U << 0) /* delays have not run down since the save */

/* Arms all of the file's timers in an empty queue, or none if it fails. */
int64_t twheel_restore(struct twheel *queue, const char *path, unsigned int flags, char *why,
		       size_t why_size);

/* Schedulers: callbacks, or a delay queue of pointers. Any thread may call, callbacks too. */

struct twheel_sched;
struct twheel_task;

typedef void twheel_callback(struct twheel_sched *sched, const struct twheel_task *task);

struct twheel_task {
	uint64_t handle; /* never 0, and never used twice by one scheduler */
	twheel_callback *callback; /* NULL in a delay queue, and only there */
	void *arg;
	int64_t deadline_ns; /* on @clock */
	int64_t interval_ns; /* the period, or 0 */
	const struct twheel_cron *cron; /* or NULL; borrowed until the task ends */
	uint32_t overruns; /* further periods that have passed; saturates */
	int clock;
	uint64_t reserved; /* zero */
};

enum twheel_sched_mode {
	TWHEEL_SCHED_LOOP, /* twheel_sched_dispatch() runs the callbacks */
	TWHEEL_SCHED_THREAD, /* the scheduler's thread, started by the first task, runs them */
	TWHEEL_SCHED_DELAY_QUEUE, /* no callbacks; twheel_sched_take() returns what is due */
};

/* @config, unless NULL, gives the resolution and the cap on pending tasks. */
int twheel_sched_new(struct twheel_sched **sched, enum twheel_sched_mode mode,
		     enum twheel_backend backend, const struct twheel_config *config);

/*
 * Wakes the threads that wait in dispatch or take, and lets a running callback finish. It then
 * cancels every pending task, and passes each, earliest first, to @hand_back (unless NULL). Returns
 * how many there were.
 */
int twheel_sched_stop(struct twheel_sched *sched,
		      void (*hand_back)(const struct twheel_task *task, void *context),
		      void *context);

/*
 * Stops the scheduler and frees it. Do not call it from a callback, or during another call on the
 * scheduler. Accepts NULL.
 */
void twheel_sched_free(struct twheel_sched *sched);

/* Returns a handle for the calls that take a const queue, such as twheel_get_info(). */
const struct twheel *twheel_sched_queue(const struct twheel_sched *sched);

/* The descriptor is readable when it is time to dispatch or take, which may then return 0. */
int twheel_sched_fd(const struct twheel_sched *sched);

/* These return 0, and set *@handle (unless NULL) before the task can run. */
int twheel_sched_after(struct twheel_sched *sched, int64_t delay_ns, twheel_callback *callback,
		       void *arg, uint64_t *handle);
int twheel_sched_at(struct twheel_sched *sched, int clock, int64_t deadline_ns,
		    twheel_callback *callback, void *arg, uint64_t *handle);
int twheel_sched_every(struct twheel_sched *sched, int64_t delay_ns, int64_t interval_ns,
		       twheel_callback *callback, void *arg, uint64_t *handle);
int twheel_sched_cron(struct twheel_sched *sched, const struct twheel_cron *cron,
		      twheel_callback *callback, void *arg, uint64_t *handle);
int twheel_sched_put(struct twheel_sched *sched, int64_t delay_ns, void *arg, uint64_t *handle);

/* Schedules any kind of task, including one that twheel_sched_stop() has handed back. */
int twheel_sched_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle);

#define TWHEEL_CANCELLED 3

/*
 * These return the state that the task had, and act only if that is TWHEEL_PENDING. The others
 * are TWHEEL_EXPIRED, TWHEEL_CANCELLED and, for a handle too old to tell, TWHEEL_ABSENT.
 * A callback may reset its own task, which then counts as pending.
 */
int twheel_sched_get(struct twheel_sched *sched, uint64_t handle, struct twheel_task *task);
int twheel_sched_reset(struct twheel_sched *sched, uint64_t handle, int64_t delay_ns);
int twheel_sched_reset_at(struct twheel_sched *sched, uint64_t handle, int clock,
			  int64_t deadline_ns);
int twheel_sched_cancel(struct twheel_sched *sched, uint64_t handle);

/* Cancels the task, and also waits for its callback if another thread is running it. */
int twheel_sched_cancel_sync(struct twheel_sched *sched, uint64_t handle);

/* Returns how many tasks are pending, including those that are due. */
size_t twheel_sched_count(struct twheel_sched *sched);

/* Lists the pending tasks in no set order, from *@cursor = 0. Returns how many; 0 at the end. */
int twheel_sched_list(struct twheel_sched *sched, uint64_t *cursor, struct twheel_task *tasks,
		      size_t count);

/* Runs one batch of callbacks, and returns how many. Waits as twheel_read() does. */
int twheel_sched_dispatch(struct twheel_sched *sched, int64_t timeout_ns);

/* Runs at most @budget callbacks. The descriptor stays readable while the batch has more. */
int twheel_sched_dispatch_some(struct twheel_sched *sched, size_t budget, int64_t timeout_ns);

/* Removes due tasks, earliest first, and returns how many. Waits as twheel_read() does. */
int twheel_sched_take(struct twheel_sched *sched, struct twheel_task *tasks, size_t count,
		      int64_t timeout_ns);

/* Describes a delay queue's earliest task, due or not. Returns 1, or 0 if there is none. */
int twheel_sched_peek(struct twheel_sched *sched, struct twheel_task *task);

/* Manual clocks: time that moves only when the program says, for tests */

struct twheel_manual;

/* CLOCK_MONOTONIC and CLOCK_BOOTTIME start at one second. */
int twheel_manual_new(struct twheel_manual **manual, int64_t realtime_ns);

/* The clock lasts until all that is open on it has been closed. Accepts NULL. */
void twheel_manual_free(struct twheel_manual *manual);

int64_t twheel_manual_now(const struct twheel_manual *manual, int clock);

/* Moves all three clocks forward. What comes due can be read as soon as it returns. */
int twheel_manual_advance(struct twheel_manual *manual, int64_t by_ns);

/* Moves CLOCK_REALTIME alone, either way. */
int twheel_manual_step(struct twheel_manual *manual, int64_t by_ns);

/* These use the in-process back end. Read, dispatch and take still wait in real time. */
int twheel_manual_open(struct twheel **queue, struct twheel_manual *manual);
int twheel_manual_table_open(struct twheel_table **table, struct twheel_manual *manual, int clock,
			     uint32_t entries);
int twheel_manual_sched_new(struct twheel_sched **sched, struct twheel_manual *manual,
			    enum twheel_sched_mode mode, const struct twheel_config *config);

/*
 * twheel_prevent(timers, id) cancels a keyed timer, an entry or a task. It returns 1 if this call
 * stopped the event or the callback, and otherwise 0. It calls one of these, by the type of
 * @timers.
 */
TWHEEL_INLINE int twheel_prevent_timer(struct twheel *queue, uint64_t key)
{
	/* Cancelling an expired timer withdraws its event. */
	return twheel_cancel(queue, key) > TWHEEL_ABSENT;
}

TWHEEL_INLINE int twheel_prevent_entry(struct twheel_table *table, uint32_t entry)
{
	return twheel_table_cancel(table, entry) == TWHEEL_PENDING;
}

TWHEEL_INLINE int twheel_prevent_task(struct twheel_sched *sched, uint64_t handle)
{
	return twheel_sched_cancel(sched, handle) == TWHEEL_PENDING;
}

#ifdef __cplusplus
}

extern "C++" inline int twheel_prevent(struct twheel *queue, uint64_t key)
{
	return twheel_prevent_timer(queue, key);
}

extern "C++" inline int twheel_prevent(struct twheel_table *table, uint32_t entry)
{
	return twheel_prevent_entry(table, entry);
}

extern "C++" inline int twheel_prevent(struct twheel_sched *sched, uint64_t handle)
{
	return twheel_prevent_task(sched, handle);
}
#else
/* clang-format off */
#define twheel_prevent(timers, id)                            \
	_Generic((timers),                                    \
		 struct twheel *: twheel_prevent_timer,       \
		 struct twheel_table *: twheel_prevent_entry, \
		 struct twheel_sched *: twheel_prevent_task)(timers, id)
/* clang-format on */
#endif

#endif /* TWHEEL_H */
