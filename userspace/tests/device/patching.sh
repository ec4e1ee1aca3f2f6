#!/bin/bash
# SPDX-License-Identifier: MIT
# Run in a guest. Each change of a tracepoint patches code that the other CPU is running,
# which an unfit emulator does not survive: see scripts/qemu.
. userspace/tests/support/harness.sh

test_tracepoints_change_beside_a_busy_cpu() {
	local round on
	[[ ${TWHEEL_GUEST:-} ]]
	taskset -c 1 bash -c 'while twheel delay <<<"key 1ms"; do :; done' >/dev/null &
	taskset -pc 0 $BASHPID
	for ((round = 0; round < 20; round++)); do
		for on in 1 0; do
			tee /sys/kernel/tracing/events/{twheel,kmem}/enable <<<$on
		done
	done
	kill $! # Fails if the loop has ended.
}

run_tests "$@"
