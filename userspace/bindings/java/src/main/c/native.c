// SPDX-License-Identifier: MIT
/* The methods of org.twheel.netty.Native. They keep no state, and return errors as libtwheel does. */
#include <stdint.h>
#include <stdlib.h>
#include <twheel.h>

#include "org_twheel_netty_Native.h"

#define NATIVE(name, ...) Java_org_twheel_netty_Native_##name(JNIEnv env[], jclass cls, __VA_ARGS__)

static void *pointer(jlong address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static struct twheel *queue_of(jlong table)
{
	return twheel_table_queue(pointer(table));
}

/* A tagged pointer may look negative, so it cannot share the result with an error. */
static void store_address(JNIEnv *env, jlongArray out, void *object)
{
	jlong address = (jlong)(uintptr_t)object;

	(*env)->SetLongArrayRegion(env, out, 0, 1, &address);
}

jstring NATIVE(strerror, jint error)
{
	return (*env)->NewStringUTF(env, twheel_strerror(error));
}

jint NATIVE(open, jlongArray out, jlong clock, jint entries, jlong resolution_ns)
{
	struct twheel_config config = { .resolution_ns = resolution_ns,
					.flags = TWHEEL_CONFIG_FINE };
	struct twheel_table *table;
	int error;

	if (clock)
		error = twheel_manual_table_open(&table, pointer(clock), CLOCK_MONOTONIC, entries);
	else
		error = twheel_table_open(&table, TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, entries, 0);
	if (error)
		return error;
	error = twheel_configure(twheel_table_queue(table), &config);
	if (error)
		twheel_table_close(table);
	else
		store_address(env, out, table);
	return error;
}

void NATIVE(close, jlong table)
{
	twheel_table_close(pointer(table));
}

jboolean NATIVE(inKernel, jlong table)
{
	return twheel_get_backend(queue_of(table)) == TWHEEL_BACKEND_KERNEL;
}

jint NATIVE(arm, jlong table, jint entry, jlong deadline_ns)
{
	return twheel_table_arm(pointer(table), entry, deadline_ns);
}

jint NATIVE(cancel, jlong table, jint entry)
{
	return twheel_table_cancel(pointer(table), entry);
}

static int by_deadline(const void *a, const void *b)
{
	const struct twheel_event *first = a, *second = b;

	return (first->deadline_ns > second->deadline_ns) -
	       (first->deadline_ns < second->deadline_ns);
}

jint NATIVE(read, jlong table, jintArray out, jlong timeout_ns)
{
	struct twheel_event events[org_twheel_netty_Native_BATCH];
	jint entries[org_twheel_netty_Native_BATCH];
	int count = twheel_read(queue_of(table), events, org_twheel_netty_Native_BATCH, timeout_ns);

	if (count <= 0)
		return count;
	/* The wheel tends to reverse a tick's entries, and Netty's users are used to their order. */
	qsort(events, count, sizeof(*events), by_deadline);
	for (int i = 0; i < count; i++)
		entries[i] = (jint)events[i].key;
	(*env)->SetIntArrayRegion(env, out, 0, count, entries);
	return count;
}

jlong NATIVE(dueIn, jlong table)
{
	return twheel_due_in(queue_of(table));
}

jint NATIVE(newClock, jlongArray out)
{
	struct twheel_manual *clock;
	int error = twheel_manual_new(&clock, 0);

	if (!error)
		store_address(env, out, clock);
	return error;
}

void NATIVE(freeClock, jlong clock)
{
	twheel_manual_free(pointer(clock));
}

jlong NATIVE(now, jlong clock)
{
	return twheel_manual_now(pointer(clock), CLOCK_MONOTONIC);
}

jint NATIVE(advance, jlong clock, jlong by_ns)
{
	return twheel_manual_advance(pointer(clock), by_ns);
}
