# SPDX-License-Identifier: MIT
# Needs clang: userspace/fuzz/run builds it.

$(call objects,userspace/fuzz/core.c): WARNINGS += -Wno-missing-prototypes
$(O)/tests/fuzz-core: private LDFLAGS += -fsanitize=fuzzer
$(O)/tests/fuzz-core: $(call objects,userspace/fuzz/core.c userspace/lib/process/memory.c $(CORE_SOURCES))
