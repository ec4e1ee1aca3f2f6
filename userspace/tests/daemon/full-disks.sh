#!/bin/bash
# SPDX-License-Identifier: MIT
# Fills a btrfs disk and an XFS disk under twheeld, in a guest. power-off.sh fills one with ext4.
set -euo pipefail

scripts/need btrfs-progs xfsprogs
disk=$(mktemp)
trap 'rm -f "$disk"' EXIT

# check TYPE SIZE
check() {
	truncate -s "$2" "$disk"
	PATH=$PATH:/usr/sbin "mkfs.$1" -q -f "$disk" >/dev/null
	scripts/vm --timeout 900 --disk "$disk" -- userspace/tests/run daemon/disk "$1_*"
}

check btrfs 160M
check xfs 300M
