# SPDX-License-Identifier: MIT

TEST_PACKAGES += python3
TEST_PROGRAMS += asan-programs tsan-programs

.PHONY: asan-programs tsan-programs
asan-programs:
	@$(MAKE) -s O=$(O)/asan SANITIZE=address,undefined $(ASAN_PROGRAMS:%=$(O)/asan/%)
tsan-programs:
	@$(MAKE) -s O=$(O)/tsan SANITIZE=thread $(TSAN_PROGRAMS:%=$(O)/tsan/%)
