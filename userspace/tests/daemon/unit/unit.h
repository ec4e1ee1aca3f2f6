/* SPDX-License-Identifier: MIT */
#ifndef TWHEELD_UNIT_H
#define TWHEELD_UNIT_H

#include "../rig.h"
#include "../../support/harness.h"

#define CHECK_TEXT(bytes, text) check_text(__FILE__, __LINE__, bytes, text)

static inline void check_text(const char *file, int line, struct slice got, const char *expected)
{
	if (slice_compare(got, slice_of(expected)))
		test_fail(file, line, "got '%.*s', expected '%s'", (int)got.size, got.data,
			  expected);
}

#endif
