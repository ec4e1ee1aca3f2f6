# SPDX-License-Identifier: MIT

DAEMON_PACKAGES := libuv1-dev libsqlite3-dev libsodium-dev
DAEMON_LIBS := -luv -lsqlite3 -lsodium
# Everything that works without a socket.
DAEMON_CORE := $(addprefix userspace/daemon/,base.c service.c commands/*.c db/*.c protocol/*.c \
	store/*.c)

TEST_PACKAGES += $(DAEMON_PACKAGES) redis-server redis-tools python3-redis e2fsprogs tzdata

ifeq ($(shell $(CC) $(CPPFLAGS) -E $(addprefix -include ,uv.h sqlite3.h sodium.h) - \
	</dev/null >/dev/null 2>&1 && echo found),found)
PRODUCTS += $(O)/bin/twheeld
TEST_PROGRAMS += $(O)/tests/twheeld
else
all: no-twheeld
endif

.PHONY: no-twheeld bench-daemon
no-twheeld:
	@echo "twheeld was not built. It needs: apt-get install $(DAEMON_PACKAGES)"

$(O)/bin/twheeld $(O)/tests/twheeld $(O)/tests/fuzz-resp: private LDLIBS += $(DAEMON_LIBS)

$(O)/bin/twheeld: $(call objects,userspace/daemon/*.c $(DAEMON_CORE)) $(LIBTWHEEL)

$(O)/tests/twheeld: $(call objects,$(DAEMON_CORE) userspace/tests/daemon/rig.c \
	userspace/tests/daemon/unit/*.c) $(HARNESS) $(LIBTWHEEL)

# Needs clang: tests/fuzz.sh builds it.
$(O)/tests/fuzz-resp: private LDFLAGS += -fsanitize=fuzzer
$(O)/tests/fuzz-resp: $(call objects,$(DAEMON_CORE) userspace/tests/daemon/rig.c \
	userspace/tests/daemon/fuzz.c) $(LIBTWHEEL)

$(O)/tests/twheeld-load: private LDLIBS += -lhiredis
$(O)/tests/twheeld-load: $(call objects,userspace/bench/daemon/*.c)

bench-daemon: ## twheeld beside redis-server, in QEMU; FULL=1 is larger, and updates the docs
	@scripts/need $(DAEMON_PACKAGES) libhiredis-dev redis-server redis-tools python3 e2fsprogs
	@$(SUBMAKE) $(O)/bin/twheeld $(O)/tests/twheeld-load
	@TWHEEL_BUILD=$(O) userspace/bench/daemon/all.sh $(if $(FULL),1000000 docs/twheeld.md,100000)
