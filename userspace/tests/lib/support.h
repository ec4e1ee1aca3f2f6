/* SPDX-License-Identifier: MIT */
/* What the library's tests share. $TWHEEL_BACKEND picks the back end that they run on. */
#ifndef TWHEEL_LIBTESTS_SUPPORT_H
#define TWHEEL_LIBTESTS_SUPPORT_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>
#include <unistd.h>

#include "../support/system.h"

#define MS TWHEEL_MSEC
#define monotonic_now() now_on(CLOCK_MONOTONIC)

#define CHECK_CONTAINS(text, part) \
	(strstr(text, part) ? (void)0 : FAIL("\"%s\" lacks \"%s\"", text, part))

struct twheel *open_queue(void);
struct twheel *open_configured(struct twheel_config config);
struct twheel_info info_of(struct twheel *queue);
uint64_t timers_in(struct twheel *queue);

/* Waits for one event, and checks that it is not early. */
struct twheel_event next_event(struct twheel *queue);

void wait_until_expired(struct twheel *queue, uint64_t key);

struct twheel_sched *new_sched(enum twheel_sched_mode mode);
struct twheel_manual *new_manual(int64_t realtime_ns);
struct twheel_sched *new_manual_sched(struct twheel_manual *manual, enum twheel_sched_mode mode);
struct twheel_cron *parse_cron(const char *expression);

/* Callbacks. The second adds one, atomically, to the int that is its argument. */
void must_not_run(struct twheel_sched *sched, const struct twheel_task *task);
void count_run(struct twheel_sched *sched, const struct twheel_task *task);

/* The same, but leaves out the check that it is not early by the real clock. */
void count_up_task(struct twheel_sched *sched, const struct twheel_task *task);

int count_of(const int *counter);
void count_up(int *counter);
void wait_for_count(const int *counter, int wanted);

int entries_in(const char *directory);
pthread_t start_thread(void *(*run)(void *), void *arg);
void *join_thread(pthread_t thread);

bool passes_in_child(void (*run)(void *), void *arg);

/* Has SIGUSR1 interrupt this thread every few milliseconds, until the test ends. */
void keep_interrupting(void);

/* Moves into an empty directory that is removed when the test ends. */
void enter_scratch_directory(void);

#endif
