# SPDX-License-Identifier: MIT

PRODUCTS += $(O)/bin/twheel
$(O)/bin/twheel: $(call objects,userspace/cli/*.c) $(LIBTWHEEL)

TEST_PROGRAMS += $(O)/tests/cron
TEST_PACKAGES += python3 tzdata
$(O)/tests/cron: $(call objects,userspace/tests/lib/cron/*.c) $(HARNESS) $(LIBTWHEEL)
