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

# With PYXIS and ENROOT naming NVIDIA's builds, also the scenarios on the other three pairings.
test-all: test
	$(if $(PYXIS)$(ENROOT),scripts/test-pairings.sh '$(PYXIS)' '$(ENROOT)')

scenarios: setup
	$(BIN)/pytest scenarios

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: setup
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.steps $(if $(PYXIS),--pyxis='$(PYXIS)') $(if $(ENROOT),--enroot='$(ENROOT)')

setup: .venv/installed
	@scripts/setup-host.sh

.venv/installed: pyproject.toml
	@scripts/setup-venv.sh
	@touch $@

test test-all scenarios bench: export SLXC_OFFLINE = 1
