# SPDX-License-Identifier: MIT

PRODUCTS += $(O)/bin/twheel-demo
$(O)/bin/twheel-demo: $(call objects,userspace/examples/demo/orders.c) $(LIBTWHEEL)

.PHONY: demo
demo: ## a million orders with payment deadlines, in QEMU on a stock kernel
	@scripts/need gcc libc6-dev
	@$(SUBMAKE) $(O)/bin/twheel-demo
	@echo "Booting Debian's 6.12 kernel in QEMU and loading the module."
	@scripts/vm --icount --timeout 900 -- $(O)/bin/twheel-demo </dev/null
