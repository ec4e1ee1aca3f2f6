// SPDX-License-Identifier: MIT
/* The header's inline helpers as functions, for other languages. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define TWHEEL_INLINE
#include <twheel.h>
