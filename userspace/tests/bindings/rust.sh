#!/bin/bash
# SPDX-License-Identifier: MIT
# The crate, as a user meets it.
. scripts/common.sh
. userspace/tests/support/harness.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
crate=$top/userspace/bindings/rust

test_the_rustdoc_examples_run() {
	cd "$crate"
	TWHEEL_LIB_DIR=$top/build/lib ./debian-cargo test --offline --features tokio --doc | tee "$work/said"
	grep -E '^test result: ok. [1-9][0-9]* passed; 0 failed; 0 ignored' "$work/said"
}

test_the_crate_has_the_version() {
	grep -x "$(sed -n 's/^#define TWHEEL_VERSION "/version = "/p' userspace/include/twheel.h)" "$crate/Cargo.toml"
}

# It builds libtwheel itself, in a path with a space. The other crates are copied, to save time.
test_a_git_dependency_runs_the_examples_in_the_docs() {
	local user="$work/a user"
	mkdir -p "$work/origin" "$user/src"
	cp -r Makefile uapi kmod userspace "$work/origin"
	git -C "$work/origin" init -q
	git -C "$work/origin" add .
	git -C "$work/origin" -c user.name=test -c user.email=test@localhost commit -qm test
	mkdir "$user/target"
	cp -a build/cargo/debug "$user/target"
	cat >"$user/Cargo.toml" <<-TOML
		[package]
		name = "user"
		version = "0.1.0"
		edition = "2021"
		[dependencies]
		twheel = { git = "file://$work/origin", features = ["tokio"] }
		tokio = { version = "1", features = ["rt", "sync"] }
		futures-util = { version = "0.3", default-features = false }
	TOML
	{
		echo 'use futures_util::StreamExt; use std::time::Duration;'
		echo 'fn main() -> std::io::Result<()> {'
		echo 'tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {'
		# shellcheck disable=SC2016
		sed -sn '/^```rust$/,/^```$/{s/^```rust/{/; s/^```/}/; p}' README.md docs/rust.md
		echo 'Ok(()) })}'
	} >"$user/src/main.rs"
	cd "$user"
	TWHEEL_LIB_DIR='' TWHEEL_CARGO_DIR=$user/target timeout 900 "$crate/debian-cargo" run | grep 'was not paid'
}

test_the_benchmark_runs() {
	build/tests/rust/beside_tokio_util 100 >"$work/table"
	[[ $(grep -cE '^\| .* \| [0-9]+ \| [0-9]+ \| [0-9.]+ \|$' "$work/table") == 4 ]]
}

run_tests "$@"
