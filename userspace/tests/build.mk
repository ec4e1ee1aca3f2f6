# SPDX-License-Identifier: MIT
# Each folder here is one test program. See docs/testing.md.

TEST_PACKAGES += libc6-dev-i386 lib32gcc-12-dev

DEVICE_TESTS := contract
DEVICE_SUPPORT := $(call objects,userspace/tests/support/*.c) $(HARNESS)
TEST_PROGRAMS += $(DEVICE_TESTS:%=$(O)/tests/%) tests-32

$(foreach name,$(DEVICE_TESTS),$(eval \
	$(O)/tests/$(name): $(call objects,userspace/tests/$(name)/*.c) $(DEVICE_SUPPORT)))

.PHONY: tests-32 arm64-tests

# gcc-multilib would supply <asm/...>, but it conflicts with the arm64 compiler.
tests-32:
	@$(SUBMAKE) O=$(O)/m32 CC="$(CC) -m32" LDFLAGS=-static SANITIZE= \
		CPPFLAGS="-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64 -idirafter /usr/include/x86_64-linux-gnu" \
		$(O)/m32/tests/contract

arm64-tests: ## the device tests, static, for arm64
	@scripts/need gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	@$(SUBMAKE) O=$(O)/arm64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar LDFLAGS=-static \
		SANITIZE= $(DEVICE_TESTS:%=$(O)/arm64/tests/%)
