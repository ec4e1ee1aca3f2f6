#!/bin/bash
# SPDX-License-Identifier: MIT
# The header, the shared library and the man pages name the same functions, and the header
# works as the guide says.
set -uo pipefail

header=userspace/include/twheel.h
flags=(-Wall -Wextra -Wpedantic -Werror -Iuapi -Iuserspace/include)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

check() {
	if "$@"; then echo "ok - $*"; else echo "not ok - $*"; fi
}

functions() {
	sed -nE '/^typedef/d; s/^[a-z][^(]*\b(twheel_\w+)\(.*/\1/p' | sort
}

exports_are_the_declared_functions_all_versioned() {
	diff <(grep -v ^static "$header" | functions | sed 's/$/@@TWHEEL_1.0/' | sort) \
		<(nm -D --defined-only build/lib/libtwheel.so | awk '$2 != "A" { print $3 }' | sort)
}

static_library_claims_only_twheel_names() {
	nm -g --defined-only build/lib/libtwheel.a >"$work/names" &&
		! awk 'NF == 3 && $3 !~ /^twheel_/' "$work/names" | grep .
}

man_pages_name_every_function_once() {
	diff <(functions <"$header") \
		<(sed -sn '/^\.SH NAME/,/\\-/p' userspace/man/*.3 | grep -o '\btwheel_\w*' | sort)
}

man_pages_format_without_warnings() {
	local page
	for page in userspace/man/*.3; do
		! groff -t -man -ww -z "$page" 2>&1 | grep . || return
	done
}

header_stands_alone_as() {
	echo '#include <twheel.h>' | "$@" "${flags[@]}" -fsyntax-only -
}

cxx_program_runs_on_the_shared_library() {
	c++ -std=c++11 "${flags[@]}" -o "$work/program" userspace/tests/lib/from_cxx.cc \
		-Lbuild/lib -ltwheel && LD_LIBRARY_PATH=build/lib "$work/program"
}

# PAGE N LINE: the Nth C program on PAGE prints LINE.
documented_program_prints() {
	awk -v wanted="$2" '/^```/ { inside = /c$/ && ++seen == wanted; next } inside' "$1" |
		cc -x c "${flags[@]}" -Wno-unused-parameter -o "$work/program" - -Lbuild/lib -ltwheel &&
		LD_LIBRARY_PATH=build/lib "$work/program" | grep -x "$3" >/dev/null
}

check exports_are_the_declared_functions_all_versioned
check static_library_claims_only_twheel_names
check man_pages_name_every_function_once
check man_pages_format_without_warnings
check header_stands_alone_as cc -x c -std=c11
check header_stands_alone_as c++ -x c++ -std=c++11
check header_stands_alone_as c++ -x c++ -std=c++20
check cxx_program_runs_on_the_shared_library
check documented_program_prints README.md 1 'order 2 was not paid'
check documented_program_prints docs/library.md 1 'order 42 was not paid'
check documented_program_prints docs/library.md 2 'left over: back up'
