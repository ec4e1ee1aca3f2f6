/* SPDX-License-Identifier: MIT */
/* The inside of a queue handle, and the interface to its back end. */
#ifndef TWHEEL_BACKEND_H
#define TWHEEL_BACKEND_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <twheel.h>

#include "fork.h"

/*
 * With the default TLS model, each access from the shared library is a function call. The
 * initial-exec model avoids that, but takes space from a small reserve at each dlopen(). So a copy
 * of libtwheel inside a plugin that is loaded many times is built with TWHEEL_DYNAMIC_TLS.
 */
#if defined(__GLIBC__) && !defined(TWHEEL_DYNAMIC_TLS)
#define FAST_TLS __attribute__((tls_model("initial-exec")))
#else
#define FAST_TLS
#endif

/*
 * A back end offers the system calls of the device, and returns errors as negative numbers. Only
 * close() may be called for an inherited queue.
 */
struct twheel_backend_ops {
	/* Like ioctl(), for any TWHEEL_IOC_* but TWHEEL_IOC_WAIT. */
	int (*command)(const struct twheel *queue, unsigned int number, void *argument);
	/* Returns how many events it stored, perhaps 0. It may wait only if @may_block. */
	int (*read)(struct twheel *queue, struct twheel_event *events, unsigned int count,
		    bool may_block);
	/* Maps the queue's table or its cells, once. */
	int (*map)(struct twheel *queue, size_t size, void **memory);
	/* Also undoes the mapping and frees the handle. */
	void (*close)(struct twheel *queue);
};

/* A queue's cells, and this process's record of which are allocated. */
struct twheel_cell_store {
	pthread_mutex_t lock;
	int64_t *cells; /* NULL until first needed */
	uint32_t count;
	uint32_t unscanned; /* every free cell below this one is on the free list */
	uint32_t free_list; /* the index of its first cell plus 1, or 0 if it is empty */
	uint32_t *links; /* for each cell, either CELL_IN_USE or the rest of the free list */
};

struct twheel {
	const struct twheel_backend_ops *ops;
	enum twheel_backend backend;
	int fd;
	int fallback_error;
	unsigned int forks; /* twheel_forks when it was opened */
	bool shared; /* it is in the module, and a child of fork() may use it */
	bool small; /* use the smallest wheels; set this before twheel_configure() */
	struct twheel_manual *manual; /* its clock, or NULL for the machine's */
	struct twheel_cell_store store;
	struct twheel_table *table; /* the table that owns this queue, or NULL */
};

/* Prepares a zeroed handle. */
static inline void queue_init(struct twheel *queue, const struct twheel_backend_ops *ops,
			      enum twheel_backend backend, int fd)
{
	queue->ops = ops;
	queue->backend = backend;
	queue->fd = fd;
	queue->forks = twheel_forks;
	pthread_mutex_init(&queue->store.lock, NULL);
}

/* Whether this process is a child of fork() that may only close @queue. */
static inline bool queue_is_inherited(const struct twheel *queue)
{
	return queue->forks != twheel_forks && !queue->shared;
}

static inline int queue_command(const struct twheel *queue, unsigned int number, void *argument)
{
	return queue_is_inherited(queue) ? -ECHILD : queue->ops->command(queue, number, argument);
}

int twheel_kernel_open(struct twheel **queue, bool inherit);
int twheel_process_open(struct twheel **queue, struct twheel_manual *manual);

/* Applies $TWHEEL_BACKEND to TWHEEL_BACKEND_BEST. Returns 0, or an error for a bad value of either. */
int twheel_choose_backend(enum twheel_backend *backend);

/* Like twheel_wait_readable(), for a queue in the module and a deadline on CLOCK_MONOTONIC. */
int twheel_kernel_wait(struct twheel *queue, int64_t deadline_ns);

/* Returns 0 once @fd is readable or the time-out has passed, or an error such as -EINTR. */
int twheel_wait_readable(int fd, int64_t timeout_ns);

/* Turns an ARM operation's delay into a deadline, as the device would if it got @op now. */
void twheel_op_make_absolute(const struct twheel *queue, struct twheel_op *op);

/*
 * Marks the cells that @ops use as allocated: all of them, or after an error none. It does not
 * check their indices, so the queue must already have accepted the operations.
 */
int twheel_cells_claim(struct twheel *queue, const struct twheel_op *ops, size_t count);

#endif
