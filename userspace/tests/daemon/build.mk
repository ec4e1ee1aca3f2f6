# SPDX-License-Identifier: MIT

TEST_PACKAGES += $(DAEMON_PACKAGES) redis-server redis-tools python3-redis e2fsprogs tzdata \
	sqlite3 strace libmicrohttpd-dev libpq-dev postgresql
TEST_PROGRAMS += $(O)/tests/twheeld

$(O)/tests/twheeld: private LDLIBS += $(DAEMON_LIBS)
$(O)/tests/twheeld: $(call objects,$(DAEMON_CORE) userspace/tests/daemon/rig.c \
	userspace/tests/daemon/unit/*.c) $(HARNESS) $(LIBTWHEEL)
