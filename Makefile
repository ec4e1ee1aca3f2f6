# SPDX-License-Identifier: MIT
# Userspace, and the way in to everything else. Kbuild describes the module.
# Each build.mk under userspace/ adds its own programs and targets.

O ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^.define TWHEEL_VERSION "\(.*\)"/\1/p' userspace/include/twheel.h)
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wno-unused-parameter
INCLUDES := -D_GNU_SOURCE -Iuapi -Iuserspace/include
# SANITIZE=address,undefined and WERROR=1 want an O= of their own.
MODE := -pthread $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) -std=gnu11 $(WARNINGS) $(if $(WERROR),-Werror) $(MODE) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(MODE) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS)
Q := $(if $(V),,@)
SUBMAKE := $(MAKE) -s --no-print-directory -j$(shell nproc)

objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)))

LIBTWHEEL := $(O)/lib/libtwheel.a
HARNESS := $(call objects,userspace/tests/support/harness.c)
SUPPORT := $(call objects,userspace/tests/support/*.c)

# What each build.mk may add to.
PRODUCTS :=
NOTES :=
TEST_PROGRAMS :=
ASAN_PROGRAMS :=
TSAN_PROGRAMS :=
TEST_PACKAGES := make gcc libc6-dev pkg-config

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all module programs test-programs test-packages test test-slow test-matrix test-all lint clean help

include userspace/lib/build.mk
include $(filter-out userspace/lib/%,$(sort $(wildcard userspace/*/build.mk userspace/*/*/build.mk)))

$(O)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(if $(Q),@echo "  CC  $<")
	$(Q)$(COMPILE) -MMD -MP -c -o $@ $<

$(O)/bin/%:
	@mkdir -p $(@D)
	$(Q)$(LINK)

$(O)/tests/%:
	@mkdir -p $(@D)
	$(Q)$(LINK)

all: $(PRODUCTS) module ## the library, the programs and, if it can, the module
	@$(if $(strip $(NOTES)),printf '%s\n' $(NOTES))

module: ## the module, for the kernel whose headers are in KDIR
	@if [ -e "$(KDIR)/Makefile" ]; then scripts/module "$(KDIR)" "$(O)/module"; else \
		echo "No kernel headers in $(KDIR), so the module was not built."; \
		echo "The programs run without it, and 'make demo' runs it in QEMU."; fi

test-packages:
	@scripts/need $(TEST_PACKAGES)

programs: $(PRODUCTS) $(TEST_PROGRAMS)

# A second make, because the packages decide what can be built.
test-programs: test-packages
	$(if $(filter-out build,$(O)),$(error the test plans run what is in build/, so leave O unset))
	@$(SUBMAKE) programs

# The longest first, since several run at once.
TEST_PLACES := guest:debug stock-icount stock guest-icount kunit:debug host

test: test-programs ## KUnit and the userspace tests, in QEMU on a debug kernel
	@scripts/test $(TEST_PLACES)

test-slow: test-programs ## crash tests, fuzzing and packaging
	@scripts/test slow

MATRIX ?= 5.10 6.1 6.12 6.12-rt 7.3 arm64 i386
test-matrix: test-programs ## the userspace tests on each kernel in MATRIX
	@scripts/test $(MATRIX:%=kernel:%)

test-all: test-programs ## test, test-matrix and test-slow together
	@scripts/test $(TEST_PLACES) $(MATRIX:%=kernel:%) slow

lint: test-packages ## the checks in DEVELOPERS.md
	@scripts/lint

clean: ## remove what was built; guest kernels stay cached
	rm -rf $(O)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		sort | awk -F'|' '{ printf "  make %-14s %s\n", $$1, $$2 }'

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
