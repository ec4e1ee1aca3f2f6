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
		sed -sn '/^```rust$/,/^```$/{s/^```rust/{/; s/^```/}/; p}' docs/rust.md
		echo 'Ok(()) })}'
	} >"$user/src/main.rs"
	cd "$user"
	TWHEEL_LIB_DIR='' TWHEEL_CARGO_DIR=$user/target timeout 900 "$crate/debian-cargo" run | grep 'was not paid'
}

# The compilers and archivers here only note that they were called.
test_the_build_script_follows_the_conventions_of_cargo() {
	local target=aarch64-unknown-linux-gnu tool script
	mkdir "$work/bin" "$work/out"
	for tool in {host,target,exact}-{cc,ar} aarch64-linux-gnu-gcc; do
		# shellcheck disable=SC2016
		printf '#!/bin/sh\necho "${0##*/} $*" >>%s\nfor a; do case $a in *.[oa]) : >"$a";; esac; done\n' \
			"$work/calls" >"$work/bin/$tool"
	done
	chmod +x "$work"/bin/*
	script=$(TWHEEL_LIB_DIR=$top/build/lib "$crate/debian-cargo" build --manifest-path "$crate/Cargo.toml" \
		--features tokio --test timers --message-format json | grep -o '"[^"]*/twheel-[^/]*/build-script-build"' | tr -d '"')
	# builds_with COMPILER ARCHIVER [VARIABLE=VALUE...], in the same folder each time.
	builds_with() {
		: >"$work/calls"
		env -i PATH="$work/bin:$PATH" OUT_DIR="$work/out" HOST=x86_64-unknown-linux-gnu TARGET=$target \
			CARGO_CFG_TARGET_OS=linux OPT_LEVEL=2 DEBUG=false "${@:3}" "$script" >"$work/said"
		grep "^$1 .*-O2 .*lib/queue.c" "$work/calls"
		[[ $(grep -E '\.[oa]\b' "$work/calls" | cut -d ' ' -f 1 | uniq | xargs) == "$1 $2" ]]
	}
	builds_with host-cc host-ar CC=host-cc AR=host-ar
	for tool in CC TARGET_CC CC_$target CC_${target//-/_} TARGET_CFLAGS TARGET_AR; do
		grep -x "cargo:rerun-if-env-changed=$tool" "$work/said"
	done
	builds_with target-cc target-ar CC=host-cc AR=host-ar TARGET_CC=target-cc TARGET_AR=target-ar \
		TARGET_CFLAGS="-DNOTE='\$x'"
	grep -F -e "-DNOTE='\$x'" "$work/calls" >/dev/null
	builds_with exact-cc exact-ar TARGET_CC=target-cc "CC_${target//-/_}=exact-cc" "AR_$target=exact-ar"
	builds_with aarch64-linux-gnu-gcc host-ar HOST_CC=host-cc AR=host-ar
}

test_the_benchmark_runs() {
	build/tests/rust/beside_tokio_util 100 >"$work/table"
	[[ $(grep -cE '^\| .* \| [0-9]+ \| [0-9]+ \| [0-9.]+ \|$' "$work/table") == 4 ]]
}

run_tests "$@"
