#!/bin/bash
# SPDX-License-Identifier: MIT
# Installs the newest npm redis client that this node can run, and tries it in a guest.
set -euo pipefail

command -v npm >/dev/null || scripts/need nodejs npm
if [[ ! -d build/npm/node_modules/redis ]]; then
	mkdir -p build/npm
	npm install --prefix build/npm --no-audit --no-fund --no-package-lock --ignore-scripts redis
fi
scripts/vm --timeout 900 -- userspace/tests/run daemon/node
