// SPDX-License-Identifier: MIT
/*
 * Slots are handed out in passes from the first upwards, so that consecutive tasks are neighbours
 * in memory, and so that the high slots of a peak fall out of use after it.
 *
 * Handles are never released, so a slot remembers how its last KEPT_OUTCOMES tasks ended. A pass
 * hands out each slot at most once, and at least MIN_PASS slots in all. An outcome is therefore known
 * for at least (KEPT_OUTCOMES - 1) * MIN_PASS further schedulings, and the manual promises 32,768.
 */
#include "slots.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT_OUTCOMES 32
#define MIN_PASS 1088

/* The calls return numbers of tasks as an int. */
#define MAX_SLOTS ((1U << 31) - CHUNK_SLOTS)

void twheel_slots_destroy(struct slots *slots)
{
	for (uint32_t i = 0; i < slots->size / CHUNK_SLOTS; i++)
		munmap(slots->chunks[i].pages, sizeof(struct chunk_pages));
	free(slots->chunks);
}

static bool add_chunk(struct slots *slots)
{
	size_t count = slots->size / CHUNK_SLOTS;
	struct chunk *chunks = slots->chunks;
	struct chunk_pages *pages;

	if (slots->size == MAX_SLOTS)
		return false;
	/* The array doubles, so it is full at each power of two. */
	if (!(count & (count - 1)))
		chunks = realloc(chunks, (2 * count ?: 1) * sizeof(*chunks));
	if (!chunks)
		return false;
	slots->chunks = chunks;
	pages = mmap(NULL, sizeof(*pages), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (pages == MAP_FAILED)
		return false;
	/* To make a huge page, the kernel would fill in the pages that a trim has given back. */
	madvise(pages, sizeof(*pages), MADV_NOHUGEPAGE);
	chunks[count] = (struct chunk){ .pages = pages };
	slots->size += CHUNK_SLOTS;
	return true;
}

/* A new pass starts once enough of the slots that this pass has covered are sure to be free. */
bool twheel_slots_advance(struct slots *slots, uint32_t nr_tasks)
{
	while (!slots->available) {
		uint64_t *used;

		if (slots->found >= MIN_PASS &&
		    slots->word * 64 >= nr_tasks + nr_tasks / 8 + MIN_PASS) {
			slots->word = 0;
			slots->found = 0;
		}
		if (slots->word == slots->size / 64 && !add_chunk(slots))
			return false;
		used = slots_used_word(slots, slots->word++ * 64);
		slots->available = ~*used;
		slots->found += __builtin_popcountll(slots->available);
		*used = UINT64_MAX;
	}
	return true;
}

int twheel_slots_outcome(const struct slots *slots, uint64_t handle)
{
	uint32_t index = handle - 1, generation = handle >> 32, age;
	const struct outcomes *outcomes;

	if (index >= slots->size)
		return TWHEEL_ABSENT;
	outcomes = slots_outcomes(slots, index);
	age = outcomes->generation - generation;
	if (generation >= outcomes->generation || age > KEPT_OUTCOMES)
		return TWHEEL_ABSENT;
	return outcomes->cancelled >> (age - 1) & 1 ? TWHEEL_CANCELLED : TWHEEL_EXPIRED;
}

/* Gives back the whole pages of the range, which then read as zeros. */
static void discard(struct task *start, struct task *end)
{
	long page_size = getpagesize();
	char *first = (char *)start + -(uintptr_t)start % page_size;
	long pages = ((char *)end - first) / page_size;

	if (pages > 0)
		madvise(first, pages * page_size, MADV_DONTNEED);
}

void twheel_slots_trim(const struct chunk *chunk)
{
	struct task *tasks = chunk->pages->tasks, *unused = tasks;

	for (uint32_t i = 0; i < CHUNK_SLOTS; i += 64) {
		if (chunk->used[i / 64]) {
			discard(unused, &tasks[i]);
			unused = &tasks[i + 64];
		}
	}
	discard(unused, &tasks[CHUNK_SLOTS]);
}
