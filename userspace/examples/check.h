/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_EXAMPLES_CHECK_H
#define TWHEEL_EXAMPLES_CHECK_H

#include <err.h>
#include <twheel.h>

/* Passes on what a libtwheel call returned, or exits if that is an error. */
static inline int check(int result)
{
	if (result < 0)
		errx(1, "%s", twheel_strerror(result));
	return result;
}

#endif
