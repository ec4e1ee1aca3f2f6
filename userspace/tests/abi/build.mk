# SPDX-License-Identifier: MIT

TEST_PACKAGES += abigail-tools

.PHONY: check-abi freeze-abi
check-abi: ## fail if a released symbol, structure or constant has changed
freeze-abi: ## at a release: make the present interface the released one
check-abi freeze-abi: %-abi: $(O)/lib/libtwheel.so
	@scripts/need abigail-tools python3
	@scripts/abi $* $< userspace/include/twheel.h uapi/linux/twheel.h
