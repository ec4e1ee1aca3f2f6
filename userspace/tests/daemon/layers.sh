#!/bin/bash
# SPDX-License-Identifier: MIT
# twheeld's files use each other one way only: down through the layers, and in no circle.
. userspace/tests/support/harness.sh
. userspace/tests/support/objects.sh

layers=(main net settings service commands client protocol db store bounds base)

calls() {
	object_uses userspace/daemon
}

# The library is below every layer.
includes() (
	cd userspace/daemon || exit
	grep -rPo --include='*.[ch]' '#include "\.\./(?!\.\./lib/)\K[^"]+' -- * |
		sed -E 's|^([a-z]+)(/.*/.*):|\1\2:\1/|; s|:[a-z]+/\.\./|:|; s|:| |'
)

test_each_layer_uses_only_those_below_it() {
	{ calls && includes; } | awk -v layers="${layers[*]}" '
		function depth(file) { sub("[./].*", "", file); return depths[file] }
		BEGIN { for (i = split(layers, names); i; i--) depths[names[i]] = i }
		!depth($1) || depth($1) > depth($2) { print "# " $1 " uses " $2; wrong = 1 }
		END { exit wrong || NR < 100 }'
}

test_no_files_use_each_other_in_a_circle() {
	[[ $(calls) ]]
	calls | tsort >/dev/null
}

run_tests "$@"
