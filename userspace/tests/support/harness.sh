# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2053
# A shell test program sources this, defines functions named test_*, and ends with run_tests "$@".
# A test ends at its first failing command. The arguments are [GLOB...] [-GLOB...].

suite=${0##*/tests/}

skip() {
	echo "skipped: $*"
	exit 77
}

# fails COMMAND...: bash goes on after a plain "! COMMAND", whatever its status.
fails() {
	! "$@"
}

# In the order of their definitions.
list_tests() (
	shopt -s extdebug
	for name in $(compgen -A function test_); do
		declare -F "$name"
	done | sort -n -k 2 | sed 's/^test_//; s/ .*//'
)

run_test() {
	local log output status
	log=$(mktemp) || exit
	(
		exec >>"$log" 2>&1 {BASH_XTRACEFD}>>"$log"
		set -exo pipefail
		"test_$1"
	)
	status=$? output=$(<"$log")
	rm "$log"
	# A program can exit with 77 too, as libFuzzer does when it finds a crash.
	((status != 77)) || grep -q '^skipped: ' <<<"$output" || status=1
	case $status in
	0) grep '^# ' <<<"$output"; echo "ok - $suite: $1" ;;
	77) echo "ok - $suite: $1 # SKIP $(sed -n 's/^skipped: //p' <<<"$output")" ;;
	*) tail -n 40 <<<"$output" | sed 's/^/# /'; echo "not ok - $suite: $1"; failures=1 ;;
	esac
}

run_tests() {
	local failures=0 restricted='' glob name names chosen=()
	local -A sign
	set +e
	mapfile -t names < <(list_tests)
	for glob; do
		[[ $glob == -* ]] || restricted=1
		chosen=()
		for name in "${names[@]}"; do
			[[ $name != ${glob#-} ]] || chosen+=("$name") sign[$name]+=${glob%%[!-]*}+
		done
		((${#chosen[@]})) || { echo "not ok - no test matches $glob" && exit 1; }
	done
	chosen=()
	for name in "${names[@]}"; do
		[[ ${sign[$name]:-} == *-* || ($restricted && -z ${sign[$name]:-}) ]] || chosen+=("$name")
	done
	((${#chosen[@]})) || { echo "not ok - no test is left" && exit 1; }
	for name in "${chosen[@]}"; do
		run_test "$name"
	done
	return "$failures"
}
