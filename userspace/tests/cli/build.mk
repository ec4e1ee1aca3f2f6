# SPDX-License-Identifier: MIT

ASAN_PROGRAMS += bin/twheel

TEST_PROGRAMS += $(O)/tests/times
ASAN_PROGRAMS += tests/times
$(O)/tests/times: $(call objects,userspace/tests/cli/times.c userspace/cli/request.c \
	userspace/cli/duration.c userspace/cli/instant.c) $(HARNESS)
