/* SPDX-License-Identifier: MIT */
/* What a queue handle is made of, and what a back end does for it. */
#ifndef TWHEEL_BACKEND_H
#define TWHEEL_BACKEND_H

#include <pthread.h>
#include <stdbool.h>
#include <twheel.h>

/*
 * The default model would make a function call of each access from the shared library. This one
 * takes space from a small reserve at each dlopen(), so a copy of libtwheel inside a plugin that is
 * loaded many times is built with TWHEEL_DYNAMIC_TLS.
 */
#if defined(__GLIBC__) && !defined(TWHEEL_DYNAMIC_TLS)
#define FAST_TLS __attribute__((tls_model("initial-exec")))
#else
#define FAST_TLS
#endif

/* Arguments are already within the device's limits. Results are as twheel.h describes. */
struct twheel_backend_ops {
	enum twheel_backend kind;
	int (*submit)(struct twheel *queue, const struct twheel_op *ops, unsigned int count,
		      int32_t *results);
	/* Returns 0 if there is no event. With @may_block it is free to wait for one first. */
	int (*read)(struct twheel *queue, struct twheel_event *events, unsigned int count,
		    bool may_block);
	int (*get)(struct twheel *queue, struct twheel_op *op);
	/* Takes the timers if @cursor is NULL. */
	int (*list)(struct twheel *queue, uint64_t *cursor, struct twheel_op *ops,
		    unsigned int count);
	int (*configure)(struct twheel *queue, const struct twheel_config *config);
	int (*info)(struct twheel *queue, struct twheel_info *info);
	int (*set_eventfd)(struct twheel *queue, int eventfd);
	int (*map_cells)(struct twheel *queue, uint32_t count, int64_t **cells);
	int64_t (*due_in)(struct twheel *queue);
	/* Makes it a table, or asks about one, as TWHEEL_IOC_TABLE_SETUP does, and maps it. */
	int (*map_table)(struct twheel *queue, struct twheel_table_layout *layout, void **memory);
	int (*reserve_entries)(struct twheel *queue, uint32_t first, uint32_t count);
	int (*flush_table)(struct twheel *queue, int64_t deadline);
	/* Also undoes the mappings and frees the handle. */
	void (*close)(struct twheel *queue);
};

struct twheel_cell_store {
	pthread_mutex_t lock;
	int64_t *cells; /* NULL until first needed */
	uint32_t count;
	uint32_t fresh; /* this one and those after it were never handed out */
	uint32_t nr_returned;
	uint32_t *returned;
	bool *in_use;
};

struct twheel {
	const struct twheel_backend_ops *ops;
	int fd;
	int fallback_error;
	bool shared; /* on the module, and a child of fork() may use it */
	bool small; /* it will hold only a few timers; set this before configuring it */
	struct twheel_manual *manual; /* its clock, or NULL for the machine's */
	struct twheel_cell_store store;
	struct twheel_table *table; /* whose queue this is, or NULL */
	void *mapping; /* of that table, or on the module of the cells */
	size_t mapping_size;
};

/* These return a zeroed handle with @ops and @fd set. */
int twheel_kernel_open(struct twheel **queue, bool inherit);
int twheel_kernel_adopt(struct twheel **queue, int fd);
int twheel_process_open(struct twheel **queue, struct twheel_manual *manual);

/* Applies $TWHEEL_BACKEND to TWHEEL_BACKEND_BEST. Returns 0, or an error for a bad value of either. */
int twheel_choose_backend(enum twheel_backend *backend);

/* As twheel_wait_readable(), but until a time on CLOCK_MONOTONIC. */
int twheel_kernel_wait(struct twheel *queue, int64_t deadline_ns);

/* Returns 0, also at the time-out, or an error such as -EINTR. */
int twheel_wait_readable(int fd, int64_t timeout_ns);

/* Turns an ARM operation's delay into a deadline, as the device would have now. */
void twheel_op_pin(const struct twheel *queue, struct twheel_op *op);

#endif
