/* SPDX-License-Identifier: MIT */
/* O_ASYNC with SIGRTMIN, which queues up, so that a test sees every signal that is sent. */
#ifndef TWHEEL_TESTS_SIGNALS_H
#define TWHEEL_TESTS_SIGNALS_H

#include <signal.h>

#include "device.h"

/* Blocks the signal in this thread, and makes the thread the owner. Returns @fd. */
int ask_for_signals(int fd);

/* Returns 0 or an error. */
int set_async(int fd, bool on);

/* Returns the descriptor that the next signal is about, or -1 at the time-out. */
int take_signal(int64_t timeout_ns);

#endif
