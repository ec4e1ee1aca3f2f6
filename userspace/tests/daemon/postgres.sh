#!/bin/bash
# SPDX-License-Identifier: MIT
# The daemon's tests with their stores in PostgreSQL, the three-node example, and a build without it.
. userspace/tests/support/harness.sh

on_postgres=userspace/tests/daemon/postgres.py

# A new file of tests runs on both stores unless it is named here.
sqlite_only=(backup copies disk full sqlite sync upgrade)
in_a_guest=(guest systemd timing)
run_elsewhere=(failover postgres metrics node)

test_the_suite() {
	local suites
	mapfile -t suites < <(basename -s .py userspace/tests/daemon/test_*.py | sed 's/^test_//' |
		grep -vxFf <(printf '%s\n' "${sqlite_only[@]}" "${in_a_guest[@]}" "${run_elsewhere[@]}"))
	$on_postgres userspace/tests/run -j 8 "${suites[@]/#/daemon/}" | grep -v '^ok [^#]*$' | sed 's/^ok/#/'
	$on_postgres userspace/tests/daemon/metrics.sh
	$on_postgres build/tests/twheeld
}

# An idle leader wakes for its heartbeat.
test_the_module_and_the_timings() {
	scripts/vm --icount --timeout 1200 -- $on_postgres userspace/tests/run daemon/{guest,timing} \
		'-it_never_wakes_*'
}

test_three_nodes_lose_nothing_when_one_is_killed() {
	scripts/need patroni python3-etcd etcd-server haproxy openssl gettext-base
	userspace/examples/failover/run | sed 's/^/# /'
}

test_it_builds_without_libpq_and_says_so() {
	local build=build/no-libpq
	make -s -j"$(nproc)" O=$build LIBPQ=no CFLAGS=-O0 $build/bin/twheeld >/dev/null
	fails grep libpq <(ldd $build/bin/twheeld)
	fails $build/bin/twheeld --socket $build/socket --store "postgresql:///a?host=$PWD/$build" 2>$build/said
	grep -q 'built without libpq' $build/said
	TWHEEL_DAEMON=$PWD/$build/bin/twheeld userspace/tests/run daemon/upgrade
}

run_tests "$@"
