// SPDX-License-Identifier: MIT
#include "fork.h"

#include <pthread.h>

unsigned int twheel_forks;

static pthread_mutex_t global_lock = PTHREAD_MUTEX_INITIALIZER;

void twheel_global_lock(void)
{
	pthread_mutex_lock(&global_lock);
}

void twheel_global_unlock(void)
{
	pthread_mutex_unlock(&global_lock);
}

static void start_child(void)
{
	twheel_forks++;
	twheel_global_unlock();
}

/* The priority puts this before the constructors of a program that links the library statically. */
static __attribute__((constructor(101))) void register_fork_handlers(void)
{
	pthread_atfork(twheel_global_lock, twheel_global_unlock, start_child);
}
