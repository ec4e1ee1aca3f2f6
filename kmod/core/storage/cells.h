/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Deadlines in memory that userspace writes and the kernel only reads. */
#ifndef TWHEEL_CELLS_H
#define TWHEEL_CELLS_H

#include "core/host.h"
#include "core/ticks.h"
#include "timer.h"

/* On a 32-bit kernel, the load of a cell could tear. */
#define TWHEEL_HAS_CELLS IS_ENABLED(CONFIG_64BIT)

#define TWHEEL_CELLS_PER_PAGE (PAGE_SIZE / sizeof(s64))

/* This is filled in once, @count last. Later, each pointer in @pages is set once. */
struct twheel_cells {
	u32 count;
	s64 **pages;
	s64 offset[TWHEEL_CLOCKS]; /* of the configuring task's time namespace */
	struct twheel_user *user;
};

/* The later of a cell timer's own deadline and its cell. */
static inline s64 twheel_cells_deadline(const struct twheel_cells *cells,
					const struct twheel_timer *timer)
{
	const s64 *page = READ_ONCE(cells->pages[timer->cell / TWHEEL_CELLS_PER_PAGE]);
	s64 time = page ? READ_ONCE(page[timer->cell % TWHEEL_CELLS_PER_PAGE]) : 0;

	return max(timer->deadline, twheel_time_shift(time, -cells->offset[timer->clock]));
}

#endif
