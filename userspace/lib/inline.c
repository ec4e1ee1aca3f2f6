// SPDX-License-Identifier: MIT
/* Exports the header's inline helpers as functions, for other languages. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define TWHEEL_INLINE
#include <twheel.h>
