/* SPDX-License-Identifier: MIT */
/* Clocks, waiting and the module, for the tests of the device and of the library. */
#ifndef TWHEEL_TESTS_SYSTEM_H
#define TWHEEL_TESTS_SYSTEM_H

#include <stdbool.h>
#include <time.h>

#include "harness.h"

#define USEC 1000LL
#define MSEC (1000 * USEC)
#define SEC (1000 * MSEC)
#define MINUTE (60 * SEC)
#define HOUR (60 * MINUTE)

/* How long to wait for what should happen at once, on an emulated and busy machine. */
#define PATIENCE (120 * SEC)

#define CLOCK_COUNT 3
extern const int all_clocks[CLOCK_COUNT];

int64_t now_on(int clock);
int64_t now(void);
void sleep_until(int64_t monotonic_ns);
void sleep_for(int64_t ns);
bool readable(int fd, int64_t timeout_ns);

/* Fails unless this is a guest, where a test may set the clock or unload the module. */
void require_guest(void);

/* These return 0 or an error. */
int load_module(const char *parameters);
int unload_module(void);

/* These wait for queues that are still closing. */
void remove_module(void);
void reload_module(const char *parameters);

#endif
