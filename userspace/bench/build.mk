# SPDX-License-Identifier: MIT

BENCH := $(O)/bin/twheel-bench
BENCH_PACKAGES := gcc libc6-dev python3 libev-dev libevent-dev liburing-dev libuv1-dev
TEST_PACKAGES += $(BENCH_PACKAGES)
TEST_PROGRAMS += $(BENCH)

$(BENCH): $(call objects,userspace/bench/*.c userspace/bench/peers/*.c) $(LIBTWHEEL)
# libev imitates libevent's functions, so the real ones must come first.
$(BENCH): LDLIBS += -Wl,-z,now -levent_core -levent_pthreads -lev -luv -luring

# FULL=1 runs the long plan. ONLY holds twheel-bench's filters, as in ONLY='--workload idle'.
BENCH_PARTS ?= icount $(if $(ONLY),,netty)
BENCH_RUN = userspace/bench/run $(O) $(1) -- $(if $(FULL),--full) $(ONLY)

.PHONY: bench-program bench bench-native bench-docs
bench-program:
	@scripts/need $(BENCH_PACKAGES)
	@$(SUBMAKE) $(BENCH)

bench: bench-program ## the module beside its peers, in QEMU; FULL=1 for the long plan
	@$(call BENCH_RUN,$(BENCH_PARTS))

bench-native: bench-program ## the in-process back end beside libev, libuv and libevent
	@$(call BENCH_RUN,native)

bench-docs: PARTS ?= $(BENCH_PARTS) native
bench-docs: bench-program ## both benchmarks, or those in PARTS, into docs/performance.md
	@$(call BENCH_RUN,$(PARTS))
	@userspace/bench/report.py --page docs/performance.md \
		$(wildcard docs/performance.tsv) $$(ls $(PARTS:%=$(O)/bench/%.tsv))
