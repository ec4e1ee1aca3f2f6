#!/bin/bash
# SPDX-License-Identifier: MIT
# The header and the shared library name the same functions, and the header works as the guide says.
. userspace/tests/support/harness.sh

header=userspace/include/twheel.h
flags=(-Wall -Wextra -Wpedantic -Werror -Iuapi -Iuserspace/include)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# As the compiler sees them, the inline helpers too.
functions() {
	cc "${flags[@]}" -fsyntax-only -aux-info "$work/prototypes" -x c "$header"
	sed -nE 's|^/\* [^ ]*twheel\.h:[^(]*\b(twheel_\w+) \(.*|\1|p' "$work/prototypes" | sort -u
}

test_exports_are_the_declared_functions_all_versioned() {
	diff <(functions | sed 's/$/@@/' | sort) \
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
		LD_LIBRARY_PATH=$PWD/build/lib env -C "$work" ./program | grep -x "$3" >/dev/null
}

test_header_stands_alone() {
	header_stands_alone_as cc -x c -std=c11
	header_stands_alone_as c++ -x c++ -std=c++11
	header_stands_alone_as c++ -x c++ -std=c++20
}

test_version_macros_agree() {
	cc "${flags[@]}" -o "$work/program" -x c - <<-'END'
		#include <stdio.h>
		#include <twheel.h>
		#if TWHEEL_VERSION_NUMBER >= 10100
		int main(void)
		{
			printf("%s\n%d.%d.%d\n", TWHEEL_VERSION, TWHEEL_VERSION_MAJOR,
			       TWHEEL_VERSION_MINOR, TWHEEL_VERSION_PATCH);
		}
		#endif
	END
	[[ $("$work/program" | uniq | wc -l) == 1 ]]
}

test_exported_helpers_work_from_another_language() {
	python3 - <<-'END'
		from ctypes import CDLL, POINTER, Structure, byref, c_int64, c_uint8, c_uint32, c_uint64, pointer
		import struct

		class Op(Structure):
		    _fields_ = [("bytes", c_uint8 * 40)]

		class Cell(Structure):
		    _fields_ = [("deadline", POINTER(c_int64)), ("index", c_uint32)]

		library = CDLL("build/lib/libtwheel.so")
		library.twheel_op_arm_at.restype = Op
		op = library.twheel_op_arm_at(c_uint64(7), c_uint64(8), c_uint8(1), c_int64(9))
		assert struct.unpack("QQqqBBHI", op) == (7, 8, 9, 0, 1, 1, 1, 0)
		deadline = c_int64(5)
		for later in 6, 4:
		    library.twheel_cell_touch(byref(Cell(pointer(deadline))), c_int64(later))
		assert deadline.value == 6
	END
}

test_documented_programs_run() {
	documented_program_prints README.md 2 'request 3 was served in time'
	documented_program_prints docs/advanced.md 1 '1000 timers are pending'
	documented_program_prints docs/advanced.md 2 'idle after 80 ms'
	documented_program_prints docs/advanced.md 3 'order 42 was not paid'
	documented_program_prints docs/library.md 1 'order 42 was not paid'
	documented_program_prints docs/library.md 2 'left over: back up'
	documented_program_prints docs/library/local.md 2 'connection 2 is idle'
	documented_program_prints docs/library/alarms.md 2 'gave up after [0-9]* steps'
	documented_program_prints docs/library/clocks.md 2 '7 runs in a week'
}

run_tests "$@"
