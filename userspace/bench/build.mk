# SPDX-License-Identifier: MIT

BENCH := $(O)/bin/twheel-bench
BENCH_PACKAGES := gcc libc6-dev python3 libev-dev libevent-dev liburing-dev libuv1-dev
TEST_PACKAGES += $(BENCH_PACKAGES)
TEST_PROGRAMS += $(BENCH)

$(BENCH): $(call objects,userspace/bench/*.c userspace/bench/peers/*.c) $(LIBTWHEEL)
# libev imitates libevent's functions, so the real ones must come first. It is linked statically,
# as twheel is, so that its calls cost the same.
$(BENCH): LDLIBS += -Wl,-z,now -levent_core -levent_pthreads -l:libev.a -lm -luv -luring

# timeout.c is a peer once bench-program has copied it from Debian's source of tor.
TIMEOUT_C := $(O)/bench/ext/timeouts/timeout.c
TIMEOUT_C_FLAGS := -isystem $(O)/bench -DHAVE_TIMEOUT_C -DTIMEOUT_DISABLE_CALLBACKS \
	-DTIMEOUT_DISABLE_INTERVALS -DTIMEOUT_DISABLE_RELATIVE_ACCESS
ifneq ($(wildcard $(TIMEOUT_C)),)
$(BENCH): $(O)/bench/timeout.o
$(call objects,userspace/bench/peers/timeout_c.c): $(O)/bench/timeout.o
$(call objects,userspace/bench/peers/timeout_c.c): INCLUDES += $(TIMEOUT_C_FLAGS)
endif

$(O)/bench/timeout.o: $(TIMEOUT_C)
	$(Q)$(CC) $(CFLAGS) $(TIMEOUT_C_FLAGS) -DNDEBUG -c -o $@ $<

$(TIMEOUT_C):
	@mkdir -p $(@D)
	$(Q)ext=$$(scripts/debian-source tor)/src/ext && \
		cp "$$ext/tor_queue.h" $(O)/bench/ext && cp "$$ext"/timeouts/timeout*.[ch] $(@D)

# FULL=1 runs the long plan. ONLY holds twheel-bench's filters, as in ONLY='--workload idle'.
BENCH_PARTS ?= icount $(if $(ONLY),,netty)
BENCH_RUN = userspace/bench/run $(O) $(1) -- $(if $(FULL),--full) $(ONLY)

.PHONY: bench-program bench bench-native bench-docs
bench-program: $(TIMEOUT_C)
	@scripts/need $(BENCH_PACKAGES)
	@$(SUBMAKE) $(BENCH)

bench: bench-program ## the module beside its peers, in QEMU; FULL=1 for the long plan
	@$(call BENCH_RUN,$(BENCH_PARTS))

bench-native: bench-program ## every layer on this CPU, beside libev, timeout.c, libevent and libuv
	@$(call BENCH_RUN,native)

bench-docs: PARTS ?= native libuv $(BENCH_PARTS)
bench-docs: bench-program ## all benchmarks, or those in PARTS, into docs/performance.md
	@$(call BENCH_RUN,$(PARTS))
	@userspace/bench/report.py --page docs/performance.md \
		$(wildcard docs/performance.tsv) $$(ls $(PARTS:%=$(O)/bench/%.tsv))
