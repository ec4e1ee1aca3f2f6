# SPDX-License-Identifier: MIT

ASAN_PROGRAMS += tests/rpc
TSAN_PROGRAMS += tests/rpc

$(O)/tests/rpc: $(call objects,userspace/tests/examples/rpc.c userspace/examples/rpc/server.c) \
	$(HARNESS) $(LIBTWHEEL)
