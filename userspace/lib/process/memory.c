// SPDX-License-Identifier: MIT
/* The memory, quota and random numbers that the core needs from its host, for a process. */
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "core/storage/cells.h"

#define HUGE_PAGE_SIZE (2UL << 20)
#define FIRST_EXTENT 8U

u64 twheel_shim_random(void)
{
	u64 bits;

	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) != sizeof(bits))
		bits = (ktime_get_ns() ^ (uintptr_t)&bits) * 0x9e3779b97f4a7c15ULL;
	return bits;
}

static void *map(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Huge pages spare a large queue most of its TLB misses, and need an aligned address. */
static char *map_extent(size_t size)
{
	char *memory, *extent;

	if (size < HUGE_PAGE_SIZE)
		return map(size);
	memory = map(size + HUGE_PAGE_SIZE);
	if (!memory)
		return NULL;
	extent = memory + -(uintptr_t)memory % HUGE_PAGE_SIZE;
	munmap(memory, extent - memory);
	munmap(extent + size, memory + HUGE_PAGE_SIZE - extent);
	madvise(extent, size, MADV_HUGEPAGE);
	return extent;
}

/* Pages are mapped in extents, each as long as all before it. Only those in use take memory. */
static unsigned int extent_length(unsigned int first)
{
	return first ?: FIRST_EXTENT;
}

static bool add_extent(struct twheel_pages *pages)
{
	unsigned int length = extent_length(pages->capacity);
	void **page = reallocarray(pages->page, pages->capacity + length, sizeof(*page));
	char *extent;

	if (!page)
		return false;
	pages->page = page;
	extent = map_extent(length * PAGE_SIZE);
	if (!extent)
		return false;
	for (unsigned int i = 0; i < length; i++)
		page[pages->capacity++] = extent + i * PAGE_SIZE;
	return true;
}

void *twheel_pages_add(struct twheel_pages *pages)
{
	if (pages->count == pages->capacity && !add_extent(pages))
		return NULL;
	return pages->page[pages->count++];
}

/* Frees and zeroes a range. The machine's pages may be larger than the core's. */
static void discard(char *start, char *end)
{
	char *whole = start + -(uintptr_t)start % sysconf(_SC_PAGESIZE);

	if (whole >= end || madvise(whole, end - whole, MADV_DONTNEED))
		whole = end;
	memset(start, 0, whole - start);
}

void twheel_pages_trim(struct twheel_pages *pages, unsigned int count)
{
	while (pages->capacity) {
		unsigned int first = pages->capacity > FIRST_EXTENT ? pages->capacity / 2 : 0;

		if (first < count)
			break;
		munmap(pages->page[first], extent_length(first) * PAGE_SIZE);
		pages->capacity = first;
	}
	pages->count = min(pages->count, pages->capacity);
	if (count < pages->count)
		discard(pages->page[count], pages->page[pages->count - 1] + PAGE_SIZE);
	pages->count = count;
	if (!count) {
		free(pages->page);
		pages->page = NULL;
	}
}

int twheel_cells_init(struct twheel_cells *cells, u32 count, struct twheel_user *user)
{
	size_t nr_pages = DIV_ROUND_UP(count, TWHEEL_CELLS_PER_PAGE);
	s64 **pages = calloc(nr_pages, sizeof(*pages));
	s64 *memory = pages ? map(count * sizeof(*memory)) : NULL;

	if (!memory) {
		free(pages);
		return -ENOMEM;
	}
	for (size_t i = 0; i < nr_pages; i++)
		pages[i] = memory + i * TWHEEL_CELLS_PER_PAGE;
	*cells = (struct twheel_cells){ .count = count, .pages = pages };
	return 0;
}

void twheel_cells_destroy(struct twheel_cells *cells)
{
	if (cells->count)
		munmap(cells->pages[0], cells->count * sizeof(s64));
	free(cells->pages);
}

/* A process uses its own memory, so there is no limit to charge. */
unsigned int twheel_quota_charge(struct twheel_user *user, unsigned int least, unsigned int most)
{
	return most;
}

void twheel_quota_refund(struct twheel_user *user, unsigned long timers)
{
}
