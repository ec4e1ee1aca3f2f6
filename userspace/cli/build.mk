# SPDX-License-Identifier: MIT

TEST_PROGRAMS += $(O)/tests/cron
TEST_PACKAGES += tzdata

$(O)/tests/cron: $(call objects,userspace/cli/tests/cron.c userspace/cli/tests/zone.c) \
	$(HARNESS) $(LIBTWHEEL)
