#!/bin/bash
# SPDX-License-Identifier: MIT
# Fills a btrfs disk under twheeld, in a guest.
set -euo pipefail

scripts/need btrfs-progs
disk=$(mktemp)
trap 'rm -f "$disk"' EXIT
truncate -s 128M "$disk"
PATH=$PATH:/usr/sbin mkfs.btrfs -q "$disk" >/dev/null
scripts/vm --timeout 900 --disk "$disk" -- userspace/tests/run daemon/disk 'btrfs_*'
