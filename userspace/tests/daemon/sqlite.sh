#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds twheeld against the oldest SQLite that it supports and the newest, and tests each.
. scripts/common.sh
. scripts/debs.sh
. userspace/tests/support/harness.sh

# check NAME INCLUDE_DIR LIB_DIR
check() {
	local build=build/sqlite-$1
	make -s -j"$(nproc)" O="$build" CFLAGS=-O0 CPPFLAGS="-I$2" LDFLAGS="-L$3 -Wl,-rpath,$3" \
		"$build/bin/twheeld" >/dev/null
	grep -qF "$3/libsqlite3.so" <(ldd "$build/bin/twheeld")
	sed -n 's/^#define SQLITE_VERSION /# SQLite/p' "$2/sqlite3.h"
	export TWHEEL_DAEMON=$PWD/$build/bin/twheeld
	userspace/tests/run -j 6 daemon/{start,sqlite,queues,keys,upgrade,sync,backup,copies,restore}
	unshare -rm userspace/tests/run -j 4 daemon/full
}

test_sqlite_3_34_of_debian_11() {
	local root=$cache/sqlite-oldest
	if [[ ! -e $root/usr/include/sqlite3.h ]]; then
		debs_open amd64 bullseye
		debs_unpack "$root" libsqlite3-0 libsqlite3-dev
	fi
	grep -q 'SQLITE_VERSION  *"3\.34\.' "$root/usr/include/sqlite3.h"
	check oldest "$root/usr/include" "$root/usr/lib/x86_64-linux-gnu"
}

test_the_newest_sqlite_of_conda_forge() {
	local root=$cache/sqlite-newest
	if [[ ! -e $root/include/sqlite3.h || ${TWHEEL_REFRESH:-} ]]; then
		command -v micromamba >/dev/null || skip "micromamba is not installed"
		micromamba create -q -y -p "$root" --override-channels -c conda-forge libsqlite
	fi
	check newest "$root/include" "$root/lib"
}

run_tests "$@"
