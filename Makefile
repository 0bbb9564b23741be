# HiGHS takes minutes to compile, and would again for each profile or set of crates. So every command uses these.
CARGO_FLAGS := --release --workspace --locked
CUTSET := $(or $(CARGO_TARGET_DIR),target)/release/cutset

.PHONY: run test build lint setup

run: build
	"$(CUTSET)" explore models/synthetic/model.toml

test:
	@sh .ci/setup --for-tests
	cargo test $(CARGO_FLAGS) --config profile.release.overflow-checks=true

build: setup
	cargo build $(CARGO_FLAGS)

lint: setup
	cargo fmt --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	cargo clippy --release --locked --package cutset --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc $(CARGO_FLAGS) --no-deps

setup:
	@sh .ci/setup
