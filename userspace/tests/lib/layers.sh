#!/bin/bash
# SPDX-License-Identifier: MIT
# The library's files use each other one way only.
. userspace/tests/support/harness.sh
. userspace/tests/support/objects.sh

test_no_files_of_the_library_use_each_other_in_a_circle() {
	[[ $(object_uses userspace/lib | wc -l) -ge 100 ]]
	object_uses userspace/lib | tsort >/dev/null
}

run_tests "$@"
