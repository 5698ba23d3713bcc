BIN := .venv/bin

.PHONY: cluster-up cluster-down shell test test-all scenarios lint bench setup

cluster-up: setup
	$(BIN)/slxc up

cluster-down: setup
	$(BIN)/slxc down

shell: cluster-up
	$(BIN)/slxc shell

test: lint setup
	$(BIN)/pytest

test-all: test

scenarios: setup
	$(BIN)/pytest scenarios

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: setup
	$(BIN)/python -m benchmarks.startup

setup: .venv/installed
	@scripts/setup-host.sh

.venv/installed: pyproject.toml
	@scripts/setup-venv.sh
	@touch $@

test test-all scenarios bench: export SLXC_OFFLINE = 1
