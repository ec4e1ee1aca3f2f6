#!/bin/bash
# SPDX-License-Identifier: MIT
# usage: userspace/tests/daemon/power-off.sh [CUTS]
# Cuts a guest's power while twheeld writes to a disk image. The next boot checks the store.
set -euo pipefail

work=$PWD/build/power-off
rm -rf "$work"
mkdir -p "$work/ledgers"
PATH=$PATH:/usr/sbin mkfs.ext4 -q -b 4096 -m 0 "$work/disk" 48M >/dev/null

boot() {
	TWHEEL_BOOT=$1 TWHEEL_LEDGERS=$work/ledgers scripts/vm --timeout 400 --disk "$work/disk" \
		--writable "$work/ledgers" -- userspace/tests/run daemon/disk "$2"
}

for ((cut = 1; cut <= ${1:-3}; cut++)); do
	# To scripts/vm a power cut is a crash.
	boot $cut cut_the_power 2>"$work/console" || true
	grep -q 'sysrq: Resetting' "$work/console" || { cat "$work/console" && exit 1; }
done
boot $cut 'ext4_*'
