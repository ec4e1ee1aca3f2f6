#!/bin/bash
# SPDX-License-Identifier: MIT
# The JRaft adapter, with JRaft's own timer as the control. Debian has no JRaft, so JRAFT_CLASSPATH
# names jraft-core and what it depends on.
. scripts/common.sh
. userspace/tests/support/harness.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
adapter=userspace/bindings/java/examples/jraft

# on_both ARGUMENT
on_both() {
	[[ ${JRAFT_CLASSPATH:-} ]] || skip "JRAFT_CLASSPATH is not set"
	local path=$JRAFT_CLASSPATH:$work:build/lib/twheel.jar:/usr/share/java/netty-common.jar:/usr/share/java/junit4.jar
	[[ -e $work/JRaftTimers.class ]] ||
		javac --release 8 -cp "$path" -d "$work" $adapter/org/twheel/jraft/*.java userspace/tests/bindings/JRaftTimers.java
	# Only the services file decides which factory JRaft takes.
	timeout 120 java -cp "$path" JRaftTimers "$1" | sed 's/^/# /' | grep '^# DefaultRaftTimerFactory: '
	timeout 120 java -cp "$path:$adapter" JRaftTimers "$1" | sed 's/^/# /' | grep '^# TwheelRaftTimerFactory: '
}

test_jraft_finds_the_adapter_and_it_acts_as_its_own_timer() {
	on_both check
}

test_the_idle_cost_is_measured() {
	on_both idle
}

run_tests "$@"
