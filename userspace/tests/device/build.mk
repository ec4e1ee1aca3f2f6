# SPDX-License-Identifier: MIT
# Each folder named in DEVICE_TESTS is one test program. See docs/testing.md.

TEST_PACKAGES += libc6-dev-i386 lib32gcc-12-dev

DEVICE_TESTS := contract timing scale machine faults random production
DEVICE_SUPPORT := $(call objects,userspace/tests/device/support/*.c) $(SUPPORT)
TEST_PROGRAMS += $(DEVICE_TESTS:%=$(O)/tests/%) tests-32

$(foreach name,$(DEVICE_TESTS),$(eval \
	$(O)/tests/$(name): $(call objects,userspace/tests/device/$(name)/*.c) $(DEVICE_SUPPORT)))
$(O)/tests/random $(O)/tests/scale $(O)/tests/faults: $(LIBTWHEEL)

.PHONY: tests-32 arm64-tests soak coverage

# gcc-multilib would supply <asm/...>, but it conflicts with the arm64 compiler.
tests-32:
	@$(MAKE) -s --no-print-directory O=$(O)/m32 CC="$(CC) -m32 -Wno-psabi" LDFLAGS=-static SANITIZE= \
		CPPFLAGS="-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64 -idirafter /usr/include/x86_64-linux-gnu" \
		$(O)/m32/tests/contract $(O)/m32/tests/machine $(O)/m32/tests/lib

arm64-tests: ## the device's tests, static, for arm64
	@scripts/need gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	@$(SUBMAKE) O=$(O)/arm64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar LDFLAGS=-static \
		SANITIZE= $(addprefix $(O)/arm64/tests/,contract timing machine random)

KERNEL ?= debug
MINUTES ?= 20
soak: test-packages $(O)/tests/random ## the random tester, for MINUTES on KERNEL (or "none")
	@scripts/soak $(O)/tests/random "$(KERNEL)" "$(MINUTES)"

coverage: test-programs ## the module's line coverage, from gcov in a guest
	@scripts/coverage
