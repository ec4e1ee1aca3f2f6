# SPDX-License-Identifier: MIT

SONAME := libtwheel.so.1
LIB_OBJECTS := $(call objects,userspace/lib/*.c userspace/lib/*/*.c)
PRODUCTS += $(LIBTWHEEL) $(O)/lib/libtwheel.so

$(LIB_OBJECTS): MODE += -fPIC -fno-semantic-interposition

$(LIBTWHEEL): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(O)/lib/libtwheel.so: $(LIB_OBJECTS) userspace/lib/libtwheel.map
	@mkdir -p $(@D)
	$(Q)$(CC) $(MODE) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,--version-script,userspace/lib/libtwheel.map -o $(@D)/$(SONAME) $(LIB_OBJECTS)
	$(Q)ln -sf $(SONAME) $@
