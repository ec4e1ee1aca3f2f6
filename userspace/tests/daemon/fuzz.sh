#!/bin/bash
# SPDX-License-Identifier: MIT
# usage: userspace/tests/daemon/fuzz.sh [SECONDS]
# Fuzzes the RESP parser and the commands behind it, under ASan and UBSan.
set -euo pipefail

scripts/need clang libclang-rt-dev
make -s -j"$(nproc)" O=build/fuzz-resp CC=clang SANITIZE=address,undefined,fuzzer-no-link \
	build/fuzz-resp/tests/fuzz-resp >/dev/null

corpus=build/fuzz-resp/corpus
mkdir -p $corpus
split -l 1 userspace/tests/daemon/fuzz.seeds $corpus/line-
split -l 6 userspace/tests/daemon/fuzz.seeds $corpus/lines-
# shellcheck disable=SC2016
printf '*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$0\r\n\r\n' >$corpus/array

if build/fuzz-resp/tests/fuzz-resp -max_total_time="${1:-45}" -max_len=1024 -close_fd_mask=2 \
	-artifact_prefix=build/fuzz-resp/ $corpus 2>build/fuzz-resp/log; then
	echo "ok - fuzzing RESP: $(tail -n 1 build/fuzz-resp/log)"
else
	tail -n 60 build/fuzz-resp/log
	echo "not ok - fuzzing RESP"
fi
