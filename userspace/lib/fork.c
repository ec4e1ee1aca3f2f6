// SPDX-License-Identifier: MIT
#include "fork.h"

#include <pthread.h>

unsigned int twheel_forks;

static void count_fork(void)
{
	twheel_forks++;
}

static void start_counting(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

unsigned int twheel_forks_watch(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_counting);
	return twheel_forks;
}
