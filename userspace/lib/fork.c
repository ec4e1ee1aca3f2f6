// SPDX-License-Identifier: MIT
#include "fork.h"

#include <pthread.h>

unsigned int twheel_forks;

static void count_fork(void)
{
	twheel_forks++;
}

/* The priority puts this before the constructors of a program that links the library statically. */
static __attribute__((constructor(101))) void start_counting(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}
