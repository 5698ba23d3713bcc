BIN := .venv/bin
BACKEND ?=
# Without BACKEND, the one in ./cluster.toml.
ENGINES = $(or $(BACKEND),$(shell $(BIN)/python -c 'import slxc; print(slxc.load_spec().backend)' 2>/dev/null),docker)

.PHONY: cluster-up cluster-down shell check quick-tests test test-all test-cgroup2 scenarios lint bench setup engines browser

cluster-up: setup
	$(BIN)/slxc up $(BACKEND:%=--backend=%)

cluster-down: .venv/installed
	$(BIN)/slxc down

shell: cluster-up
	$(BIN)/slxc shell

# The linters and the tests side by side, so that both cores are busy throughout.
check: .venv/installed
	@$(MAKE) --no-print-directory --old-file=$< --jobs=2 --output-sync lint quick-tests

quick-tests: .venv/installed
	$(BIN)/pytest -q --numprocesses=2 -m quick tests/host tests/guest tests/report

test: check engines browser
	$(BIN)/pytest -m 'not quick and not slow'

# With PYXIS and ENROOT naming NVIDIA's builds, also the scenarios on the other three pairings.
test-all: check engines browser
	$(BIN)/pytest -m 'not quick'
	$(BIN)/pytest scenarios --slxc-backend=lxd
	$(BIN)/pytest scenarios --slxc-slurm=22.05,26.05
	$(MAKE) test-cgroup2
	$(if $(PYXIS)$(ENROOT),scripts/test-pairings.sh '$(PYXIS)' '$(ENROOT)')

test-cgroup2: .venv/installed
	@scripts/setup-host.sh
	scripts/cgroup2/run.sh

scenarios: setup
	$(BIN)/pytest scenarios $(BACKEND:%=--slxc-backend=%)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python scripts/run-shellcheck.py
	$(BIN)/mkdocs build --strict

bench: engines
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.steps $(if $(PYXIS),--pyxis='$(PYXIS)') $(if $(ENROOT),--enroot='$(ENROOT)')
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.reset
	$(BIN)/python -m benchmarks.edits

setup: .venv/installed
	@scripts/setup-host.sh $(ENGINES)

engines: .venv/installed
	@scripts/setup-host.sh docker lxd

browser:
	@scripts/setup-browser.sh

.venv/installed: pyproject.toml
	@scripts/setup-venv.sh
	@touch $@

test test-all test-cgroup2 scenarios bench: export SLXC_OFFLINE = 1
