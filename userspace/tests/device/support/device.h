/* SPDX-License-Identifier: MIT */
/*
 * /dev/twheel by raw system calls. Errors come back as negative errno values. Outputs are
 * poisoned first, and every call checks what holds for all of its results.
 */
#ifndef TWHEEL_TESTS_DEVICE_H
#define TWHEEL_TESTS_DEVICE_H

#include <errno.h>
#include <linux/twheel.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "../../support/system.h"

#define DEVICE "/dev/twheel"

#define POISON 0xa5
#define POISON32 ((int32_t)0xa5a5a5a5)

#define ARM(id, ...) ((struct twheel_op){ .opcode = TWHEEL_OP_ARM, .key = (id), __VA_ARGS__ })
#define CANCEL(id) ((struct twheel_op){ .opcode = TWHEEL_OP_CANCEL, .key = (id) })
#define CONFIG(...) ((struct twheel_config){ __VA_ARGS__ })

#define CHECK_COUNTS(fd, pending, expired) check_counts(__FILE__, __LINE__, fd, pending, expired)

int64_t round_up(int64_t ns, int64_t step);
int64_t random_below(int64_t bound);

/* Whether every byte still holds POISON. */
bool untouched(const void *memory, size_t size);

/* Zeroed memory, shared with children, that ends where a page without access begins. */
void *map_before_hole(size_t size);
void *map_read_only(const void *contents, size_t size);

int open_queue(void);
int open_blocking_queue(void);
int call(int fd, unsigned long command, void *argument);

int submit(int fd, const struct twheel_op *ops, uint32_t count, int32_t *results);

/* These return the state that the key had. */
int apply(int fd, struct twheel_op op);
int arm(int fd, uint64_t key, int64_t delay_ns);
int arm_at(int fd, uint64_t key, int clock, int64_t deadline_ns);
int cancel(int fd, uint64_t key);

/* Applies @op to @count keys, from its own upward. Returns how many before one failed. */
size_t try_range(int fd, struct twheel_op op, size_t count);
void apply_range(int fd, struct twheel_op op, size_t count);

int get(int fd, uint64_t key, struct twheel_op *op);
int state_of(int fd, uint64_t key);
int64_t deadline_of(int fd, uint64_t key);
int list(int fd, uint64_t *cursor, struct twheel_op *ops, uint32_t count, uint32_t flags);

int configure(int fd, struct twheel_config config);
struct twheel_info info_of(int fd);
void check_counts(const char *file, int line, int fd, uint64_t pending, uint64_t expired);
int set_eventfd(int fd, int32_t eventfd);

/* Configures @count cells and maps them. */
atomic_int_least64_t *map_cells(int fd, uint32_t count);

/* One read(). Returns how many events. */
int read_events(int fd, struct twheel_event *events, size_t count);

/* Waits for one event, which must not be early. */
struct twheel_event next_event(int fd);

/* Reads until EAGAIN. Returns how many events. */
size_t drain(int fd);

void await_expired(int fd, uint64_t count);

#endif
