# SPDX-License-Identifier: MIT

ALARM_BENCH := $(O)/bin/twheel-bench-alarms
TEST_PROGRAMS += $(ALARM_BENCH)

$(ALARM_BENCH): $(call objects,userspace/bench/alarms/*.c) $(LIBTWHEEL)

.PHONY: bench-alarms
bench-alarms: $(ALARM_BENCH) ## alarms beside setitimer, a ticker thread and the clocks, here and in QEMU
	@$(ALARM_BENCH) rivals
	@scripts/vm --icount --timeout 900 -- $(ALARM_BENCH) rivals crowd </dev/null
