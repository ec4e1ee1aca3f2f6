#!/bin/bash
# SPDX-License-Identifier: MIT
# twheeld's files use each other one way only: down through the layers, and in no circle.
. userspace/tests/support/harness.sh

layers=(main net settings service commands client protocol db store bounds base)

# Prints "USER USED" for each symbol that one object file takes from another.
calls() (
	local sources
	mapfile -t sources < <(cd userspace/daemon && find . -name '*.c' -printf '%P\n')
	cd build/obj/userspace/daemon || exit
	for source in "${sources[@]}"; do
		[[ ! -e ${source%c}o ]] || nm -APg "${source%c}o"
	done | awk '{ sub(/:$/, "", $1) } $3 == "U" { uses[$1, $2]; next } { home[$2] = $1 }
		END { for (use in uses) {
			split(use, part, SUBSEP)
			if (part[2] in home) print part[1], home[part[2]]
		} }'
)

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
