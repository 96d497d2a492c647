# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: serve test lint extras

serve: .venv/installed
	$(BIN)/statpredict serve

test: .venv/installed-test
	$(BIN)/python -c "import app.api.main"  # Compiles the kernels once, not once a test process.
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-lint extras
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

extras: .venv/installed-postgres .venv/installed-dask

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	@touch $@
