# SPDX-License-Identifier: MIT
# Needs clang: userspace/tests/fuzz/run builds it.

$(call objects,userspace/tests/fuzz/core.c): WARNINGS += -Wno-missing-prototypes
$(O)/tests/fuzz-core: private LDFLAGS += -fsanitize=fuzzer
$(O)/tests/fuzz-core: $(call objects,userspace/tests/fuzz/core.c userspace/lib/process/memory.c $(CORE_SOURCES))
