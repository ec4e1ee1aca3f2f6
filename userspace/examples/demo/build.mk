# SPDX-License-Identifier: MIT

DEMO_PACKAGES := gcc libc6-dev libev-dev
TEST_PACKAGES += $(DEMO_PACKAGES)
DEMO := $(O)/bin/twheel-demo $(O)/bin/twheel-demo-workers
TEST_PROGRAMS += $(DEMO)

$(call objects,userspace/examples/demo/orders.c): INCLUDES += -DBESIDE_LIBEV
$(O)/bin/twheel-demo: private LDLIBS += -lev
$(O)/bin/twheel-demo: $(call objects,userspace/examples/demo/orders.c) $(LIBTWHEEL)
$(O)/bin/twheel-demo-workers: $(call objects,userspace/examples/demo/workers.c) $(LIBTWHEEL)

.PHONY: demo
demo: ## a million orders with payment deadlines, then workers that hang, in QEMU on a stock kernel
	@scripts/need $(DEMO_PACKAGES)
	@$(SUBMAKE) $(DEMO)
	@echo "Booting Debian's 6.12 kernel in QEMU and loading the module."
	@scripts/vm --icount --timeout 900 -- sh -c '$(word 1,$(DEMO)) && $(word 2,$(DEMO))' </dev/null
