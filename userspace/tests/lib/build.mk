# SPDX-License-Identifier: MIT

TEST_PROGRAMS += $(O)/tests/lib $(O)/tests/lib-guest $(O)/tests/cron $(O)/tests/lib-mock
ASAN_PROGRAMS += tests/lib tests/cron
TSAN_PROGRAMS += tests/lib tests/cron
TEST_PACKAGES += g++ tzdata

$(O)/tests/lib: $(call objects,userspace/tests/lib/*.c) $(SUPPORT) $(LIBTWHEEL)
$(O)/tests/lib-guest: $(call objects,userspace/tests/lib/guest/*.c userspace/tests/lib/support.c) \
	$(SUPPORT) $(LIBTWHEEL)
$(O)/tests/cron: $(call objects,userspace/tests/lib/cron/*.c) $(HARNESS) $(LIBTWHEEL)
$(O)/tests/lib-mock: private LDLIBS += -Wl,--wrap=ioctl
$(O)/tests/lib-mock: $(call objects,userspace/tests/lib/mock/*.c) $(HARNESS) $(LIBTWHEEL)
