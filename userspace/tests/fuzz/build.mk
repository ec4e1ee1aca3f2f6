# SPDX-License-Identifier: MIT
# These need clang, so userspace/tests/fuzz/run builds them.

$(call objects,userspace/tests/fuzz/*.c): WARNINGS += -Wno-missing-prototypes
$(O)/tests/fuzz-%: private LDFLAGS += -fsanitize=fuzzer

$(O)/tests/fuzz-core $(O)/tests/fuzz-table: $(O)/tests/fuzz-%: $(O)/obj/userspace/tests/fuzz/%.o \
	$(call objects,userspace/lib/process/memory.c userspace/lib/process/host.c $(CORE_SOURCES))
	@mkdir -p $(@D)
	$(Q)$(LINK)

$(O)/tests/fuzz-parsers: $(call objects,userspace/tests/fuzz/parsers.c userspace/cli/request.c \
	userspace/cli/duration.c userspace/cli/instant.c) $(LIBTWHEEL)

$(O)/tests/fuzz-resp: private LDLIBS += $(DAEMON_LIBS)
$(O)/tests/fuzz-resp: $(call objects,userspace/tests/fuzz/resp.c userspace/tests/daemon/rig.c \
	$(DAEMON_CORE)) $(LIBTWHEEL)
