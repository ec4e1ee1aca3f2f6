#!/bin/bash
# SPDX-License-Identifier: MIT
# The module's core depends one way only: wheel, storage, queue, two kinds of timer, operations.
. userspace/tests/support/harness.sh
. userspace/tests/support/objects.sh

# Prints "USER USED" for each symbol that one object file takes from another, and each include.
uses() (
	object_uses kmod/core
	cd kmod/core && grep -rPo '#include "core/\K[^"]+' -- * | tr : ' '
)

test_each_layer_of_the_core_uses_only_those_below_it() {
	uses | awk '
		function layer(file) { return sub("/.*", "", file) ? file : "wheel" }
		BEGIN { depth["wheel"] = 1; depth["storage"] = 2; depth["queue"] = 3
			depth["keyed"] = depth["table"] = 4; depth["ops"] = 5 }
		layer($1) != layer($2) && depth[layer($1)] <= depth[layer($2)] {
			print "# " $1 " uses " $2; wrong = 1 }
		END { exit wrong || NR < 40 }'
}

test_no_files_of_the_core_use_each_other_in_a_circle() {
	uses | tsort >/dev/null
}

run_tests "$@"
