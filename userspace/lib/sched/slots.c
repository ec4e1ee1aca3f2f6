// SPDX-License-Identifier: MIT
#include "slots.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Longer than a chunk is usually held. */
#define SPINS 256

_Static_assert(sizeof(struct chunk) <= CHUNK_ALIGNMENT, "a slot's address must give its chunk");

void *twheel_map_zeroes(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static char *round_up(void *address, uintptr_t unit)
{
	return (char *)address + -(uintptr_t)address % unit;
}

void twheel_discard(void *start, void *end)
{
	long page_size = getpagesize();
	char *first = round_up(start, page_size);
	long pages = ((char *)end - first) / page_size;

	if (pages > 0)
		madvise(first, pages * page_size, MADV_DONTNEED);
}

struct chunk *twheel_chunk_new(uint32_t first_index)
{
	char *memory = twheel_map_zeroes(2 * CHUNK_ALIGNMENT), *end;
	struct chunk *chunk;

	if (!memory)
		return NULL;
	chunk = (struct chunk *)round_up(memory, CHUNK_ALIGNMENT);
	end = round_up(chunk + 1, getpagesize());
	munmap(memory, (char *)chunk - memory);
	munmap(end, memory + 2 * CHUNK_ALIGNMENT - end);
	chunk->first_index = first_index;
	return chunk;
}

void twheel_chunk_free(struct chunk *chunk)
{
	munmap(chunk, sizeof(*chunk));
}

void twheel_chunk_trim(struct chunk *chunk)
{
	struct slot *unused = chunk->slots;
	uint32_t left = chunk->live;

	for (struct slot *slot = chunk->slots; left; slot++) {
		if (slot->state == SLOT_FREE)
			continue;
		twheel_discard(unused, slot);
		unused = slot + 1;
		left--;
	}
	twheel_discard(unused, chunk->slots + CHUNK_SLOTS);
}

void twheel_chunk_wait(struct chunk *chunk)
{
	for (int i = 0; i < SPINS; i++)
		if (!__atomic_load_n(&chunk->lock, __ATOMIC_RELAXED) && chunk_trylock(chunk))
			return;
	while (__atomic_exchange_n(&chunk->lock, 2, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &chunk->lock, FUTEX_WAIT_PRIVATE, 2, NULL);
}

void twheel_chunk_wake(struct chunk *chunk)
{
	__atomic_store_n(&chunk->lock, 0, __ATOMIC_RELEASE);
	syscall(SYS_futex, &chunk->lock, FUTEX_WAKE_PRIVATE, 1);
}

int twheel_chunk_state(struct chunk *chunk, uint64_t handle)
{
	const struct mark *mark = &chunk->marks[handle % CHUNK_SLOTS];
	uint32_t generation = handle >> 32, age = mark->generation - generation;
	const struct slot *slot = chunk_find(chunk, handle);

	if (slot)
		return slot_is_pending(slot) ? TWHEEL_PENDING : TWHEEL_EXPIRED;
	if (generation >= mark->generation || age > HISTORY)
		return TWHEEL_ABSENT;
	return mark->cancelled >> (age - 1) & 1 ? TWHEEL_CANCELLED : TWHEEL_EXPIRED;
}
