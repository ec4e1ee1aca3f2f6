# SPDX-License-Identifier: MIT

EXAMPLES := $(addprefix $(O)/examples/,ioctl_epoll eventfd echo_server supervisor prefork libuv)
TEST_PROGRAMS += $(EXAMPLES) $(O)/examples/rpc_server
TEST_PACKAGES += libuv1-dev python3

.PHONY: examples
examples: $(EXAMPLES) $(O)/examples/rpc_server $(O)/lib/libtwheel.so ## the examples, in build/examples; one needs libuv1-dev

$(O)/examples/libuv: LDLIBS += -luv
$(O)/examples/rpc_server: $(call objects,userspace/examples/rpc/*.c) $(LIBTWHEEL)
$(EXAMPLES): $(O)/examples/%: $(O)/obj/userspace/examples/%.o $(LIBTWHEEL)
$(EXAMPLES) $(O)/examples/rpc_server:
	@mkdir -p $(@D)
	$(Q)$(LINK)
