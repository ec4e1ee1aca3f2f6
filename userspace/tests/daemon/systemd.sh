#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs the shipped unit, and the manual's recipes for it, under systemd and udev in a guest.
set -euo pipefail

scripts/need systemd udev postgresql
scripts/vm --timeout 900 -- userspace/tests/run daemon/systemd "$@"
