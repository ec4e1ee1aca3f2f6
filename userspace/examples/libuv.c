// SPDX-License-Identifier: MIT
/* The scheduler inside a libuv loop: its callbacks run on the loop's thread. */
#include <stdio.h>
#include <uv.h>

#include "check.h"

static uv_poll_t watcher;
static uint64_t timeout;

static void on_readable(uv_poll_t *poll, int status, int events)
{
	check(twheel_sched_dispatch(poll->data, 0));
}

static void on_timeout(struct twheel_sched *sched, const struct twheel_task *task)
{
	puts("the request timed out");
}

static void on_reply(struct twheel_sched *sched, const struct twheel_task *task)
{
	if (twheel_prevent(sched, timeout))
		puts("the reply came in time");
}

static void on_tick(struct twheel_sched *sched, const struct twheel_task *task)
{
	int *ticks = task->arg;

	printf("tick %d\n", ++*ticks);
	if (*ticks == 3)
		uv_close((uv_handle_t *)&watcher, NULL);
}

int main(void)
{
	uv_loop_t *loop = uv_default_loop();
	struct twheel_sched *sched;
	int ticks = 0;

	check(twheel_sched_new(&sched, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_BEST, NULL));
	watcher.data = sched;
	if (uv_poll_init(loop, &watcher, twheel_sched_fd(sched)) ||
	    uv_poll_start(&watcher, UV_READABLE, on_readable))
		errx(1, "libuv cannot watch the scheduler");

	check(twheel_sched_after(sched, 50 * TWHEEL_MSEC, on_reply, NULL, NULL));
	check(twheel_sched_after(sched, 150 * TWHEEL_MSEC, on_timeout, NULL, &timeout));
	check(twheel_sched_every(sched, 100 * TWHEEL_MSEC, 100 * TWHEEL_MSEC, on_tick, &ticks,
				 NULL));
	uv_run(loop, UV_RUN_DEFAULT);

	twheel_sched_free(sched);
	return uv_loop_close(loop) != 0;
}
