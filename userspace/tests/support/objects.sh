# SPDX-License-Identifier: MIT
# shellcheck shell=bash

# Prints "USER USED" for each symbol that one object file takes from another, among those that were
# built from the sources in directory $1.
object_uses() (
	local source sources
	mapfile -t sources < <(find "$1" -name '*.c' -printf '%P\n')
	cd "build/obj/$1" || exit
	for source in "${sources[@]}"; do
		[[ ! -e ${source%c}o ]] || nm -APg "${source%c}o"
	done | awk '{ sub(/:$/, "", $1) } $3 == "U" { uses[$1, $2]; next } { owner[$2] = $1 }
		END { for (use in uses) {
			split(use, part, SUBSEP)
			if (part[2] in owner) print part[1], owner[part[2]]
		} }'
)
