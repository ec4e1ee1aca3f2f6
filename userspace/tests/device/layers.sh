#!/bin/bash
# SPDX-License-Identifier: MIT
# The module's core depends one way only: wheel, storage, queue, two kinds of timer, operations.
. userspace/tests/support/harness.sh

# Prints "USER USED" for each symbol that one object file takes from another, and each include.
uses() (
	local sources
	mapfile -t sources < <(cd kmod/core && find . -name '*.c' -printf '%P\n')
	(cd build/obj/kmod/core && nm -APg "${sources[@]/%c/o}") | object_uses
	cd kmod/core && grep -rPo '#include "core/\K[^"]+' -- * | tr : ' '
)

object_uses() {
	awk '{ sub(/:$/, "", $1) } $3 == "U" { uses[$1, $2]; next } { owner[$2] = $1 }
		END { for (use in uses) {
			split(use, part, SUBSEP)
			if (part[2] in owner) print part[1], owner[part[2]]
		} }'
}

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
