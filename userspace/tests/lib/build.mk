# SPDX-License-Identifier: MIT

TEST_PROGRAMS += $(O)/tests/lib $(O)/tests/lib-guest lib-tests-asan lib-tests-tsan
TEST_PACKAGES += g++ groff-base

$(O)/tests/lib: $(call objects,userspace/tests/lib/*.c) $(HARNESS) $(LIBTWHEEL)
$(O)/tests/lib-guest: $(call objects,userspace/tests/lib/guest/*.c userspace/tests/lib/support.c) \
	$(HARNESS) $(LIBTWHEEL)

.PHONY: lib-tests-asan lib-tests-tsan
lib-tests-asan: SANITIZERS := address,undefined
lib-tests-tsan: SANITIZERS := thread
lib-tests-asan lib-tests-tsan: lib-tests-%:
	@$(MAKE) -s O=$(O)/lib-$* SANITIZE=$(SANITIZERS) $(O)/lib-$*/tests/lib
