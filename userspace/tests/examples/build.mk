# SPDX-License-Identifier: MIT

ASAN_PROGRAMS += tests/rpc
TSAN_PROGRAMS += tests/rpc

$(O)/tests/rpc: $(call objects,userspace/tests/examples/rpc.c userspace/examples/rpc/server.c) \
	$(HARNESS) $(LIBTWHEEL)

# PAGE-N is the Nth whole C program on that page of the manual. These need the module to run.
MANUAL_PROGRAMS := $(addprefix $(O)/tests/manual/,README-1 device-1 device-2)
TEST_PROGRAMS += $(MANUAL_PROGRAMS)
TEST_PACKAGES += patch

$(O)/tests/manual/README-1: README.md
$(O)/tests/manual/device-1 $(O)/tests/manual/device-2: docs/device.md
$(MANUAL_PROGRAMS): uapi/linux/twheel.h
	@mkdir -p $(@D)
	$(Q)awk -v RS='```' -v wanted=$(lastword $(subst -, ,$@)) \
		'/^c\n.*int main/ && ++seen == wanted { print substr($$0, 3) }' $(filter %.md,$^) | \
		$(CC) -Wall -Werror -Iuapi -o $@ -x c -
