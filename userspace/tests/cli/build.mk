# SPDX-License-Identifier: MIT

ASAN_PROGRAMS += bin/twheel
