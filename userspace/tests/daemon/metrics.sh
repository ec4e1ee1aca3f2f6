#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs the tests of monitoring. Prometheus is only unpacked, since installing it starts a server.
set -euo pipefail
. "$(dirname "$0")/../../../scripts/common.sh"
. "$top/scripts/debs.sh"

if ! command -v promtool >/dev/null && [[ ! -x $cache/prometheus/usr/bin/promtool ]]; then
	debs_open amd64
	debs_unpack "$cache/prometheus" prometheus
fi
PATH=$PATH:$cache/prometheus/usr/bin "$top/userspace/tests/run" -j 4 daemon/metrics "$@"
