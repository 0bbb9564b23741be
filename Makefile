# HiGHS takes minutes to compile, and would again for each profile or set of crates. So every command uses these.
CARGO_FLAGS := --release --workspace --locked
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
CUTSET := $(TARGET)/release/cutset
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PREFIX ?= /usr/local
# The tools that build, check and test the Python package.
VENV := $(TARGET)/venv
PYTHON := "$(VENV)/bin/python"
GPU_SITE := $(TARGET)/gpu-site

.PHONY: run test test-rust test-python test-gpu build wheel install-c lint setup venv

run: build
	"$(CUTSET)" explore models/synthetic/model.toml

test: test-rust test-python

# The environment has NVRTC.
test-rust: venv
	@sh .ci/setup --for-tests
	VIRTUAL_ENV="$(VENV)" cargo test $(CARGO_FLAGS) --config profile.release.overflow-checks=true

# It tests the wheel and the C library as they are installed.
test-python: wheel
	@sh .ci/setup --for-tests
	$(PYTHON) -m pip install --quiet --force-reinstall --no-deps "$(TARGET)"/wheel/*.whl
	$(MAKE) install-c PREFIX="$(TARGET)/c" DESTDIR=
	CUTSET_C_PREFIX="$(TARGET)/c" $(PYTHON) -m pytest

# It needs an NVIDIA GPU, and a PYTHON with CuPy and PyTorch. With WHEEL=FILE it needs no Rust.
test-gpu: $(if $(WHEEL),,wheel)
	rm -rf "$(GPU_SITE)"
	$(PYTHON) -m pip install --quiet --no-index --no-deps --ignore-installed --prefix "$(GPU_SITE)" $(or $(WHEEL),"$(TARGET)"/wheel/*.whl)
	PYTHONPATH="$$(echo "$(GPU_SITE)"/lib/*/site-packages):$$PYTHONPATH" PATH="$(GPU_SITE)/bin:$$PATH" \
		$(PYTHON) -m pytest crates/cutset-python/tests/gpu

build: setup
	cargo build $(CARGO_FLAGS)

wheel: setup venv
	rm -rf "$(TARGET)/wheel"
	PATH="$(VENV)/bin:$$PATH" $(PYTHON) -m pip wheel --no-deps --no-build-isolation --wheel-dir "$(TARGET)/wheel" .

# Built by itself, the library needs neither HiGHS nor SQLite.
install-c:
	cargo build --release --locked --package cutset-c
	install -D -m 644 crates/cutset-c/include/cutset.h "$(DESTDIR)$(PREFIX)/include/cutset.h"
	install -D -s "$(TARGET)/release/libcutset_c.so" "$(DESTDIR)$(PREFIX)/lib/libcutset.so.0"
	ln -sf libcutset.so.0 "$(DESTDIR)$(PREFIX)/lib/libcutset.so"
	mkdir -p "$(DESTDIR)$(PREFIX)/lib/pkgconfig"
	sed 's/@VERSION@/$(VERSION)/' crates/cutset-c/cutset.pc.in > "$(DESTDIR)$(PREFIX)/lib/pkgconfig/cutset.pc"

lint: setup venv
	cargo fmt --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	cargo clippy --release --locked --package cutset --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc $(CARGO_FLAGS) --no-deps
	$(PYTHON) -m ruff format --check --no-cache benches crates
	$(PYTHON) -m ruff check --no-cache benches crates
	$(PYTHON) -m mypy --cache-dir "$(TARGET)/mypy"
	cd benches && $(PYTHON) -m mypy --cache-dir "$(TARGET)/mypy-benches" .

setup:
	@sh .ci/setup

venv:
	@sh .ci/setup --for-python
	@test -x "$(VENV)/bin/pip" || python3 -m venv "$(VENV)"
	$(PYTHON) -m pip install --quiet --requirement .ci/requirements.txt
