// SPDX-License-Identifier: MIT
/* The methods of org.twheel.netty.Native. They keep no state, and return errors as libtwheel does. */
#include <errno.h>
#include <jni.h>
#include <stdint.h>
#include <twheel.h>

#include "slots.h"

#define NATIVE(name, ...) native_##name(JNIEnv env[], jclass cls, __VA_ARGS__)

static void *pointer(jlong address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static jstring NATIVE(strerror, jint error)
{
	return (*env)->NewStringUTF(env, twheel_strerror(error));
}

/* The timer repeats so that it keeps its memory, and only the first call can fail for lack of it. */
static jint NATIVE(wakeAt, jlong queue, jlong deadline_ns)
{
	struct twheel_op op = twheel_op_arm_at(0, 0, CLOCK_MONOTONIC, deadline_ns);

	op.interval_ns = TWHEEL_SEC * 3600 * 24 * 365;
	return twheel_apply(pointer(queue), &op);
}

/* A tagged pointer may look negative, so it cannot share the result with an error. */
static jint NATIVE(openQueue, jlongArray out)
{
	struct twheel_config config = { .resolution_ns = TWHEEL_MIN_RESOLUTION_NS,
					.flags = TWHEEL_CONFIG_FINE };
	struct twheel *queue;
	int error = twheel_open(&queue, TWHEEL_BACKEND_BEST, 0);
	jlong address = (jlong)(uintptr_t)queue;

	if (!error)
		error = twheel_configure(queue, &config);
	if (!error)
		error = native_wakeAt(env, cls, address, TWHEEL_NEVER);
	if (error)
		twheel_close(queue);
	else
		(*env)->SetLongArrayRegion(env, out, 0, 1, &address);
	return error;
}

static void NATIVE(closeQueue, jlong queue)
{
	twheel_close(pointer(queue));
}

static jboolean NATIVE(inKernel, jlong queue)
{
	return twheel_get_backend(pointer(queue)) == TWHEEL_BACKEND_KERNEL;
}

static jint NATIVE(sleep, jlong queue)
{
	struct twheel_event event;
	int result = twheel_read(pointer(queue), &event, 1, TWHEEL_NEVER);

	return result == -EINTR ? 0 : result;
}

static jlong NATIVE(newWheel, jlong now_ns, jlong resolution_ns)
{
	return (jlong)(uintptr_t)slots_new(now_ns, resolution_ns);
}

static void NATIVE(freeWheel, jlong wheel)
{
	slots_free(pointer(wheel));
}

static jboolean NATIVE(reserve, jlong wheel, jint count)
{
	return slots_reserve(pointer(wheel), count);
}

static struct twheel_local *local(jlong wheel)
{
	return ((struct slots *)pointer(wheel))->wheel;
}

static void NATIVE(arm, jlong wheel, jint slot, jlong deadline_ns)
{
	twheel_local_arm(local(wheel), slots_timeout(pointer(wheel), slot), deadline_ns);
}

static void NATIVE(cancel, jlong wheel, jint slot)
{
	twheel_local_cancel(local(wheel), slots_timeout(pointer(wheel), slot));
}

static jint NATIVE(pop, jlong wheel, jlong now_ns)
{
	return slots_number(pointer(wheel), twheel_local_pop(local(wheel), now_ns));
}

static jint NATIVE(peek, jlong wheel, jint cancelled, jlong until_ns)
{
	if (cancelled >= 0)
		native_cancel(env, cls, wheel, cancelled);
	return slots_number(pointer(wheel), twheel_local_peek(local(wheel), until_ns));
}

static jlong NATIVE(next, jlong wheel, jlong now_ns)
{
	if (twheel_local_peek(local(wheel), now_ns))
		return now_ns;
	/* This finds nothing, but tells the wheel the time, so that it moves far timeouts inward. */
	twheel_local_pop(local(wheel), now_ns);
	return twheel_local_next(local(wheel));
}

static const JNINativeMethod methods[] = {
	{ "strerror", "(I)Ljava/lang/String;", native_strerror },
	{ "openQueue", "([J)I", native_openQueue },
	{ "closeQueue", "(J)V", native_closeQueue },
	{ "inKernel", "(J)Z", native_inKernel },
	{ "wakeAt", "(JJ)I", native_wakeAt },
	{ "sleep", "(J)I", native_sleep },
	{ "newWheel", "(JJ)J", native_newWheel },
	{ "freeWheel", "(J)V", native_freeWheel },
	{ "reserve", "(JI)Z", native_reserve },
	{ "arm", "(JIJ)V", native_arm },
	{ "cancel", "(JI)V", native_cancel },
	{ "pop", "(JJ)I", native_pop },
	{ "peek", "(JIJ)I", native_peek },
	{ "next", "(JJ)J", native_next },
};

/* A fat jar may have renamed the class, so Native.load() leaves its name in a system property. */
static jclass find_class(JNIEnv *env)
{
	const char *signature = "(Ljava/lang/String;)Ljava/lang/String;", *name;
	jclass system = (*env)->FindClass(env, "java/lang/System"), found;
	jmethodID get = system ? (*env)->GetStaticMethodID(env, system, "getProperty", signature) :
				 NULL;
	jstring key = get ? (*env)->NewStringUTF(env, "twheel.jni.class") : NULL;
	jstring value = key ? (*env)->CallStaticObjectMethod(env, system, get, key) : NULL;

	if ((*env)->ExceptionCheck(env) || !value)
		return NULL;
	name = (*env)->GetStringUTFChars(env, value, NULL);
	if (!name)
		return NULL;
	found = (*env)->FindClass(env, name);
	(*env)->ReleaseStringUTFChars(env, value, name);
	return found;
}

jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
	JNIEnv *env;
	jclass cls;

	if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8))
		return JNI_ERR;
	cls = find_class(env);
	if (!cls || (*env)->RegisterNatives(env, cls, methods, sizeof(methods) / sizeof(*methods)))
		return JNI_ERR;
	return JNI_VERSION_1_8;
}
