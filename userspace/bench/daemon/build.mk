# SPDX-License-Identifier: MIT

TEST_PACKAGES += libhiredis-dev
TEST_PROGRAMS += $(O)/tests/twheeld-load

$(O)/tests/twheeld-load: private LDLIBS += -lhiredis
$(O)/tests/twheeld-load: $(call objects,userspace/bench/daemon/*.c)

.PHONY: bench-daemon bench-stalls
bench-stalls: $(O)/bin/twheeld ## how long twheeld's clients wait behind a million messages
	@TWHEEL_BUILD=$(O) userspace/bench/daemon/stalls.py

bench-daemon: ## twheeld beside redis-server, in QEMU; FULL=1 is the size in the docs
	@scripts/need $(DAEMON_PACKAGES) libhiredis-dev redis-server redis-tools python3 e2fsprogs
	@$(SUBMAKE) $(O)/bin/twheeld $(O)/tests/twheeld-load
	@TWHEEL_BUILD=$(O) userspace/bench/daemon/all.sh $(if $(FULL),1000000,100000)

.PHONY: bench-stores
bench-stores: ## twheeld on PostgreSQL beside SQLite, and its takeover times
	@scripts/need $(DAEMON_PACKAGES) libpq-dev postgresql libhiredis-dev redis-tools python3
	@$(SUBMAKE) $(O)/bin/twheeld $(O)/tests/twheeld-load
	@TWHEEL_BUILD=$(O) TWHEEL_BACKEND=process userspace/tests/daemon/postgres.py -c fsync=on \
		userspace/bench/daemon/stores.py rates takeover
