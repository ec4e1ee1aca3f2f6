/* SPDX-License-Identifier: MIT */
/*
 * A local wheel whose timeouts are numbered, because a Java object cannot hold one. An armed timeout
 * must not move, so they lie in arrays that are added one by one, each as long as all before it.
 */
#ifndef TWHEEL_JAVA_SLOTS_H
#define TWHEEL_JAVA_SLOTS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <twheel.h>

#define FIRST_BITS 6

struct slots {
	struct twheel_local *wheel;
	unsigned int nr_arrays;
	struct twheel_timeout *arrays[32 - FIRST_BITS];
};

static inline uint32_t slots_before(unsigned int array)
{
	return array ? 1U << (array + FIRST_BITS - 1) : 0;
}

static inline uint32_t slots_in(unsigned int array)
{
	return slots_before(array ?: 1);
}

static inline struct slots *slots_new(int64_t now_ns, int64_t resolution_ns)
{
	struct slots *slots = calloc(1, sizeof(*slots));

	if (slots && twheel_local_new(&slots->wheel, now_ns, resolution_ns)) {
		free(slots);
		return NULL;
	}
	return slots;
}

static inline void slots_free(struct slots *slots)
{
	if (!slots)
		return;
	twheel_local_free(slots->wheel);
	while (slots->nr_arrays)
		free(slots->arrays[--slots->nr_arrays]);
	free(slots);
}

static inline bool slots_reserve(struct slots *slots, uint32_t count)
{
	for (; slots_before(slots->nr_arrays) < count; slots->nr_arrays++) {
		slots->arrays[slots->nr_arrays] = calloc(slots_in(slots->nr_arrays),
							 sizeof(struct twheel_timeout));
		if (!slots->arrays[slots->nr_arrays])
			return false;
	}
	return true;
}

static inline struct twheel_timeout *slots_timeout(const struct slots *slots, uint32_t number)
{
	unsigned int array = 32 - FIRST_BITS - __builtin_clz(number | ((1U << FIRST_BITS) - 1));

	return &slots->arrays[array][number - slots_before(array)];
}

/* Returns -1 for NULL. */
static inline int slots_number(const struct slots *slots, const struct twheel_timeout *timeout)
{
	for (unsigned int array = slots->nr_arrays; timeout && array--;) {
		uintptr_t index = ((uintptr_t)timeout - (uintptr_t)slots->arrays[array]) /
				  sizeof(*timeout);

		if (index < slots_in(array))
			return (int)(slots_before(array) + index);
	}
	return -1;
}

#endif
