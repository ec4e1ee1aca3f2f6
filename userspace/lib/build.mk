# SPDX-License-Identifier: MIT

SONAME := libtwheel.so.1
# The in-process back end compiles the module's core, unchanged.
CORE_SOURCES := $(wildcard kmod/core/*.c kmod/core/*/*.c)
LIB_OBJECTS := $(call objects,userspace/lib/*.c userspace/lib/*/*.c $(CORE_SOURCES))
PRODUCTS += $(LIBTWHEEL) $(O)/lib/libtwheel.so

$(LIB_OBJECTS): MODE += -fPIC -fno-semantic-interposition

SHIM_FLAGS := -include userspace/lib/process/shim.h -iquote kmod -I$(O)/shim -fno-strict-aliasing
SHIM_OBJECTS := $(call objects,userspace/lib/process/*.c userspace/lib/local/*.c \
	userspace/tests/fuzz/core.c userspace/tests/fuzz/table.c $(CORE_SOURCES))
$(SHIM_OBJECTS): INCLUDES += $(SHIM_FLAGS)
$(SHIM_OBJECTS): $(O)/shim/stamp

# An empty file for each kernel header that the core names, bar those that userspace has too.
$(O)/shim/stamp: $(wildcard kmod/core/*.h kmod/core/*/*.h) $(CORE_SOURCES)
	$(Q)sed -n 's/^#include <\(.*\)>/\1/p' $^ | sort -u | \
		grep -vxE 'linux/(twheel|types|errno|limits)\.h' | \
		xargs -I@ install -D -m 644 /dev/null $(@D)/@
	$(Q)touch $@

$(LIBTWHEEL): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(O)/lib/libtwheel.so: $(LIB_OBJECTS) userspace/lib/libtwheel.map
	@mkdir -p $(@D)
	$(Q)$(CC) $(MODE) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,--version-script,userspace/lib/libtwheel.map -o $(@D)/$(SONAME) $(LIB_OBJECTS)
	$(Q)ln -sf $(SONAME) $@

# For scripts/lint.
shim-flags: $(O)/shim/stamp
	@echo $(SHIM_FLAGS)
shim-sources:
	@echo $(SHIM_OBJECTS:$(O)/obj/%.o=%.c) | tr ' ' '|'
