# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Sourced by the other scripts.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${TWHEEL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twheel}

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# with_progress LABEL LOG COMMAND...: shows that a long step lives, and its log only if it fails.
with_progress() {
	local label=$1 log=$2 start=$SECONDS shown=$SECONDS pid
	shift 2
	say "$label"
	"$@" >"$log" 2>&1 &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.2
		((SECONDS - shown >= 20)) || continue
		shown=$SECONDS
		say "  $((SECONDS - start)) s: $(tail -n 1 "$log" | cut -c 1-70)"
	done
	wait "$pid" && return
	tail -n 30 "$log" >&2
	die "failed: $label"
}
