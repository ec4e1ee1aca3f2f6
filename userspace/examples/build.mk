# SPDX-License-Identifier: MIT

EXAMPLES := $(addprefix $(O)/examples/,ioctl_epoll eventfd echo_server supervisor libuv)
TEST_PROGRAMS += $(EXAMPLES)
TEST_PACKAGES += libuv1-dev python3

.PHONY: examples
examples: $(EXAMPLES) ## the examples, in build/examples; one needs libuv1-dev

$(O)/examples/libuv: LDLIBS += -luv
$(EXAMPLES): $(O)/examples/%: $(O)/obj/userspace/examples/%.o $(LIBTWHEEL)
	@mkdir -p $(@D)
	$(Q)$(LINK)
