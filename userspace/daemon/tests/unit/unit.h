/* SPDX-License-Identifier: MIT */
#ifndef TWHEELD_UNIT_H
#define TWHEELD_UNIT_H

#include "../rig.h"
#include "../../../tests/harness.h"

#define CHECK_TEXT(bytes, text)                                                  \
	do {                                                                     \
		struct slice got_ = (bytes);                                     \
                                                                                 \
		if (slice_compare(got_, slice_of(text)))                         \
			FAIL("%s is '%.*s'", #bytes, (int)got_.size, got_.data); \
	} while (0)

#endif
