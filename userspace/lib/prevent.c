// SPDX-License-Identifier: MIT
/* The exported copies of the header's twheel_prevent_*(). */
#define TWHEEL_INLINE
#include <twheel.h>
