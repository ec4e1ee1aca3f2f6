# SPDX-License-Identifier: MIT
# The crate builds with cargo alone. These are for its tests, lint and benchmark.

RUST_PACKAGES := cargo rustc librust-cc-dev librust-tokio-dev librust-tokio-test-dev librust-tokio-util-dev \
	librust-futures-util-dev
RUST_DIR := userspace/bindings/rust
TOKIO_UTIL_COPY := $(O)/time_delay_queue.rs
CARGO = cd $(RUST_DIR) && TWHEEL_LIB_DIR="$(abspath $(O))/lib" \
	TWHEEL_TOKIO_UTIL_TEST="$(abspath $(TOKIO_UTIL_COPY))" ./debian-cargo

.PHONY: lint-rust bench-rust
lint-rust:
	@scripts/need $(RUST_PACKAGES) rustfmt rust-clippy
	@$(CARGO) fmt --check
	@$(CARGO) clippy -q --features tokio --all-targets -- -D warnings
	@$(CARGO) rustc -q --lib --profile check -- -D warnings

bench-rust: ## the crate's DelayQueue beside tokio-util's
	@scripts/need $(RUST_PACKAGES)
	@$(SUBMAKE) $(LIBTWHEEL)
	@$(CARGO) bench -q --features tokio
