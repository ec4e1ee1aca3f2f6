// SPDX-License-Identifier: MIT
/*
 * libuv's timer functions on a local wheel, in place of its src/timer.c and its heap. The script
 * beside this file builds it into libuv 1.44.
 *
 * No public structure changes, so programs need not be compiled again. The wheel takes the place
 * of the heap's root, and each timeout that of a heap node and the deadline after it.
 */
#include <limits.h>
#include <string.h>
#include <twheel.h>

#include "uv-common.h"
#include "uv.h"

_Static_assert(sizeof(struct twheel_timeout) <=
		       offsetof(uv_timer_t, repeat) - offsetof(uv_timer_t, heap_node),
	       "a timeout must fit in the fields that the heap used");

/* libuv counts milliseconds in 64 bits. A deadline beyond this one, 292 years, never comes. */
#define LAST_MSEC ((uint64_t)TWHEEL_NEVER / TWHEEL_MSEC)

static struct twheel_local *wheel_of(const uv_loop_t *loop)
{
	return loop->timer_heap.min;
}

static struct twheel_timeout *timeout_of(uv_timer_t *handle)
{
	return (struct twheel_timeout *)handle->heap_node;
}

static int64_t to_ns(uint64_t msec)
{
	return (msec < LAST_MSEC ? msec : LAST_MSEC) * TWHEEL_MSEC;
}

/* The build script has uv_loop_init() and uv_loop_close() call these two. */
int uv__timers_init(uv_loop_t *loop)
{
	struct twheel_local *wheel = NULL;
	int error = twheel_local_new(&wheel, to_ns(loop->time), TWHEEL_MSEC);

	loop->timer_heap.min = wheel;
	return error;
}

void uv__timers_free(uv_loop_t *loop)
{
	twheel_local_free(wheel_of(loop));
}

int uv_timer_init(uv_loop_t *loop, uv_timer_t *handle)
{
	uv__handle_init(loop, (uv_handle_t *)handle, UV_TIMER);
	memset(timeout_of(handle), 0, sizeof(struct twheel_timeout));
	handle->timer_cb = NULL;
	handle->repeat = 0;
	handle->start_id = 0;
	return 0;
}

int uv_timer_start(uv_timer_t *handle, uv_timer_cb callback, uint64_t delay, uint64_t repeat)
{
	uv_loop_t *loop = handle->loop;
	uint64_t deadline;

	if (!callback || uv__is_closing(handle))
		return UV_EINVAL;
	if (__builtin_add_overflow(loop->time, delay, &deadline))
		deadline = UINT64_MAX;
	handle->timer_cb = callback;
	handle->repeat = repeat;
	/* The wheel keeps ties in order by itself, which frees this field for the exact deadline. */
	handle->start_id = deadline;
	twheel_local_arm(wheel_of(loop), timeout_of(handle), to_ns(deadline));
	uv__handle_start(handle);
	return 0;
}

int uv_timer_stop(uv_timer_t *handle)
{
	twheel_local_cancel(wheel_of(handle->loop), timeout_of(handle));
	uv__handle_stop(handle);
	return 0;
}

int uv_timer_again(uv_timer_t *handle)
{
	if (!handle->timer_cb)
		return UV_EINVAL;
	if (handle->repeat)
		uv_timer_start(handle, handle->timer_cb, handle->repeat, handle->repeat);
	return 0;
}

void uv_timer_set_repeat(uv_timer_t *handle, uint64_t repeat)
{
	handle->repeat = repeat;
}

uint64_t uv_timer_get_repeat(const uv_timer_t *handle)
{
	return handle->repeat;
}

uint64_t uv_timer_get_due_in(const uv_timer_t *handle)
{
	uint64_t deadline = handle->start_id, now = handle->loop->time;

	return deadline > now ? deadline - now : 0;
}

void uv__timer_close(uv_timer_t *handle)
{
	uv_timer_stop(handle);
}

/* How many milliseconds the loop may sleep, or -1 for as long as it likes. */
int uv__next_timeout(const uv_loop_t *loop)
{
	int64_t next = twheel_local_next(wheel_of(loop)), wait;

	if (next == TWHEEL_NEVER)
		return -1;
	wait = (next - to_ns(loop->time)) / TWHEEL_MSEC;
	return wait < 0 ? 0 : wait < INT_MAX ? wait : INT_MAX;
}

void uv__run_timers(uv_loop_t *loop)
{
	struct twheel_timeout *timeout;

	while ((timeout = twheel_local_pop(wheel_of(loop), to_ns(loop->time)))) {
		uv_timer_t *handle = container_of(timeout, uv_timer_t, heap_node);

		uv__handle_stop(handle);
		uv_timer_again(handle);
		handle->timer_cb(handle);
	}
}
