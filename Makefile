BIN := .venv/bin
BACKEND ?=
# Without BACKEND, the one in ./cluster.toml.
ENGINES = $(or $(BACKEND),$(shell $(BIN)/python -c 'import slxc; print(slxc.load_spec().backend)' 2>/dev/null),docker)

# Two clusters at once fill two cores. Tests of one file stay together, since they share clusters.
WORKERS ?= 2
PYTEST = $(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder
SCENARIOS := scenarios -m 'not endurance'
PARTS := test-slow test-lxd test-22.05 test-26.05 test-cgroup2 test-hosts test-arm64
PARTS += $(if $(PYXIS)$(ENROOT),test-pairings)
PASSED := build/passed
# A part that has passed starts anew the next time, unless test-all has more parts to go.
FORGET = $(if $(filter test-all,$(MAKECMDGOALS)),,rm -rf $(PASSED)/$@)
# Without its cache, pytest spends seconds of each start on rewriting its plugins.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: cluster-up cluster-down shell check quick-tests test test-all $(PARTS) test-pairings
.PHONY: test-packages test-image scenarios lint bench setup engines browser

cluster-up: setup
	$(BIN)/slxc up $(BACKEND:%=--backend=%)

cluster-down: .venv/installed
	$(BIN)/slxc down

shell: cluster-up
	$(BIN)/slxc shell

# The linters and the tests side by side, so that both cores are busy throughout.
check: .venv/tools
	@$(MAKE) --no-print-directory --old-file=$< --jobs=2 --output-sync lint quick-tests

quick-tests: .venv/tools
	$(BIN)/pytest -q --numprocesses=2 -m quick tests/host tests/guest tests/report

# pip and apt side by side, and then the checks beside the first image, which every test waits for.
test:
	@$(MAKE) --no-print-directory --jobs=2 .venv/tools test-packages
	@$(MAKE) --no-print-directory --old-file=.venv/tools --jobs=2 --output-sync check test-image
	$(PYTEST) -m 'not quick and not slow and not alone'
	$(BIN)/pytest -m 'alone and not slow'

test-packages:
	@scripts/setup-host.sh docker lxd
	@scripts/setup-browser.sh

test-image:
	$(BIN)/slxc image build node-24.11 >/dev/null

# Each part remembers what has passed, so after a failure or a Ctrl-C the same command goes on.
test-all: test $(PARTS)
	rm -r $(PASSED)

test-slow: .venv/launchers engines browser
	$(PYTEST) --resume=$(PASSED)/$@ -m 'slow and not alone'
	$(BIN)/pytest --resume=$(PASSED)/$@ -m 'slow and alone'
	$(FORGET)

test-lxd: .venv/tools engines
	$(PYTEST) --resume=$(PASSED)/$@ $(SCENARIOS) --slxc-backend=lxd
	$(FORGET)

test-22.05 test-26.05: test-%: .venv/tools engines
	$(PYTEST) --resume=$(PASSED)/$@ $(SCENARIOS) --slxc-slurm=$*
	$(FORGET)

test-cgroup2 test-hosts test-arm64: test-%: .venv/tools engines
	scripts/emulated/run.sh $* $(PASSED)/$@
	$(FORGET)

test-pairings: .venv/tools engines
	scripts/test-pairings.sh '$(PYXIS)' '$(ENROOT)' $(PASSED)/$@ --numprocesses=$(WORKERS) --dist=loadfile
	$(FORGET)

scenarios: .venv/tools setup
	$(PYTEST) scenarios $(BACKEND:%=--slxc-backend=%)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python scripts/run-shellcheck.py
	$(BIN)/mkdocs build --strict

bench: engines
	$(BIN)/python -m benchmarks.images
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.control_plane
	$(BIN)/python -m benchmarks.host_commands
	$(BIN)/python -m benchmarks.steps $(if $(PYXIS),--pyxis='$(PYXIS)') $(if $(ENROOT),--enroot='$(ENROOT)')
	$(BIN)/python -m benchmarks.gpus
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.many_nodes
	$(BIN)/python -m benchmarks.reset
	$(BIN)/python -m benchmarks.snapshots
	$(BIN)/python -m benchmarks.edits
	$(BIN)/python -m benchmarks.submissions
	$(BIN)/python -m benchmarks.replay

setup: .venv/installed
	@scripts/setup-host.sh $(ENGINES)

engines: .venv/installed
	@scripts/setup-host.sh docker lxd

browser:
	@scripts/setup-browser.sh

.venv/installed: pyproject.toml
	@scripts/setup-venv.sh .
	@touch $@

.venv/tools: pyproject.toml
	@scripts/setup-venv.sh '.[dev]'
	@touch .venv/installed $@

.venv/launchers: .venv/tools
	@scripts/setup-venv.sh '.[dev,launchers]'
	@touch $@

test $(PARTS) test-pairings scenarios bench: export SLXC_OFFLINE = 1
