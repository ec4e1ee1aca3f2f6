#!/bin/bash
# SPDX-License-Identifier: MIT
# Saves a queue in one guest and restores it in the next.
set -euo pipefail

shared=$(mktemp -d)
trap 'rm -rf "$shared"' EXIT
export TWHEEL_SNAPSHOT=$shared/timers
for boot in first second; do
	scripts/vm --timeout 200 --writable "$shared" -- build/tests/lib-guest "reboot_${boot}_*"
done
