PYTHON ?= python3
SUITE ?= demo
BIN := .venv/bin
READY := .venv/.installed
LINKS := harness/baselines harness/reports harness/studies

.PHONY: run test quick lint bench gpu oldest install

run: $(READY)
	$(BIN)/python -m harness run --suite "$(SUITE)" $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

quick: $(READY)
	$(MAKE) test ARGS='-m "not slow"'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

# These run in the active environment, which must have a CUDA build of torch, pytest and the harness.
gpu:
	$(PYTHON) -m pytest tests/harness/fit/test_cuda.py
	$(PYTHON) -m benchmarks.gpu $(ARGS)

oldest:
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/python -m pip install --quiet --constraint .ci/oldest.txt --editable ".[dev]"
	.venv-oldest/bin/python -m pytest $(ARGS)

install: $(READY) $(LINKS)

# Editors, mypy and import-linter look for a subpackage inside its parent.
$(LINKS):
	ln -s ../$(@F) $@

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "The pinned packages need Python 3.11 to 3.14; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
