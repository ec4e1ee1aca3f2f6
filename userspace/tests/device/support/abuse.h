/* SPDX-License-Identifier: MIT */
/* Legal calls that cost the kernel as much as they can. Each loops until it is killed. */
#ifndef TWHEEL_TESTS_ABUSE_H
#define TWHEEL_TESTS_ABUSE_H

#include <sys/types.h>

struct abuse {
	const char *name;
	void (*run)(int timers);
	int timers; /* enough to hurt a kernel without checkers */
};

#define ABUSE_COUNT 7
extern const struct abuse abuses[ABUSE_COUNT];

/* Starts a child, and returns once that is in its loop. */
pid_t start_abuse(const struct abuse *abuse, int timers);

#endif
