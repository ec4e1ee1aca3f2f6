# SPDX-License-Identifier: MIT

DEMO_PACKAGES := gcc libc6-dev libev-dev
TEST_PACKAGES += $(DEMO_PACKAGES)
TEST_PROGRAMS += $(O)/bin/twheel-demo

$(call objects,userspace/examples/demo/orders.c): INCLUDES += -DBESIDE_LIBEV
$(O)/bin/twheel-demo: private LDLIBS += -lev
$(O)/bin/twheel-demo: $(call objects,userspace/examples/demo/orders.c) $(LIBTWHEEL)

.PHONY: demo
demo: ## a million orders with payment deadlines, in QEMU on a stock kernel
	@scripts/need $(DEMO_PACKAGES)
	@$(SUBMAKE) $(O)/bin/twheel-demo
	@echo "Booting Debian's 6.12 kernel in QEMU and loading the module."
	@scripts/vm --icount --timeout 900 -- $(O)/bin/twheel-demo </dev/null
