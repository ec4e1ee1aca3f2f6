#!/bin/bash
# SPDX-License-Identifier: MIT
# The header and the shared library name the same functions, and the header works as the guide says.
. userspace/tests/support/harness.sh

header=userspace/include/twheel.h
flags=(-Wall -Wextra -Wpedantic -Werror -Iuapi -Iuserspace/include)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

functions() {
	sed -nE '/^typedef/d; s/^[a-z][^(]*\b(twheel_\w+)\(.*/\1/p' | sort
}

test_exports_are_the_declared_functions_all_versioned() {
	diff <(grep -v ^static "$header" | functions | sed 's/$/@@/' | sort) \
		<(nm -D --defined-only build/lib/libtwheel.so | awk '$2 != "A" { print $3 }' |
			sed 's/@@TWHEEL_[0-9.]*$/@@/' | sort)
}

test_static_library_claims_only_twheel_names() {
	nm -g --defined-only build/lib/libtwheel.a >"$work/names" &&
		! awk 'NF == 3 && $3 !~ /^twheel_/' "$work/names" | grep .
}

header_stands_alone_as() {
	echo '#include <twheel.h>' | "$@" "${flags[@]}" -fsyntax-only -
}

test_cxx_program_runs_on_the_shared_library() {
	c++ -std=c++11 "${flags[@]}" -o "$work/program" userspace/tests/lib/from_cxx.cc \
		-Lbuild/lib -ltwheel && LD_LIBRARY_PATH=build/lib "$work/program"
}

# PAGE N LINE: the Nth C program on PAGE prints LINE.
documented_program_prints() {
	awk -v wanted="$2" '/^```/ { inside = /c$/ && ++seen == wanted; next } inside' "$1" |
		cc -x c "${flags[@]}" -Wno-unused-parameter -o "$work/program" - -Lbuild/lib -ltwheel &&
		LD_LIBRARY_PATH=build/lib "$work/program" | grep -x "$3" >/dev/null
}

test_header_stands_alone() {
	header_stands_alone_as cc -x c -std=c11
	header_stands_alone_as c++ -x c++ -std=c++11
	header_stands_alone_as c++ -x c++ -std=c++20
}

test_documented_programs_run() {
	documented_program_prints README.md 1 'order 2 was not paid'
	documented_program_prints docs/library.md 1 'order 42 was not paid'
	documented_program_prints docs/library.md 2 'left over: back up'
}

run_tests "$@"
