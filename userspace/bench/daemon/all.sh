#!/bin/bash
# SPDX-License-Identifier: MIT
# usage: userspace/bench/daemon/all.sh COUNT
# Runs the benchmark in two guests, and keeps its tables in build/bench-daemon.md.
set -euo pipefail

count=$1 build=${TWHEEL_BUILD:-build}
run=userspace/bench/daemon/run.py
disk=$build/bench-daemon.img
trap 'rm -f "$disk"' EXIT

{
	echo "### Counting instructions"
	scripts/vm --icount --memory 4096 --timeout 3600 -- sh -c \
		"$run rates --count 20000 --runs 1 && $run waiting growth --count $count"
	echo
	echo "### Wall time"
	PATH=$PATH:/usr/sbin mkfs.ext4 -qF -E lazy_itable_init=0 "$disk" 1G >/dev/null
	scripts/vm --disk "$disk" --timeout 3600 -- sh -c "mkdir /run/disk &&
		mount /dev/vda /run/disk && $run rates --count 20000 --directory /run/disk"
} | tee "$build/bench-daemon.md"
