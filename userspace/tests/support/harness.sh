# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# check FUNCTION: runs it as a test that ends at its first failing command.
check() {
	local output status
	output=$(
		exec 2>&1
		set -exo pipefail
		"$1"
	)
	status=$?
	if ((status)); then
		tail -n 40 <<<"$output" | sed 's/^/# /'
		printf 'not '
	fi
	echo "ok - ${suite:?}_$1"
}
