# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: serve test quick lint extras benchmark
.NOTPARALLEL:
# Tests start many servers, and each would have to parse the sources again.
unexport PYTHONDONTWRITEBYTECODE

serve: .venv/installed
	$(BIN)/statpredict serve

test: .venv/installed-test
	$(BIN)/python -m statpredict.service.jobs.preload  # Compiles once, not once a test process.
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that start no server and fit few models.
quick: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 -m "not simulation" $(addprefix tests/,bayes models plots studies tables)

lint: .venv/installed-lint extras
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32  # No test runs there.
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile

benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks $(ONLY)

extras: .venv/installed-postgres .venv/installed-dask

# Debian's Python may have pip but not the module that puts pip into a new environment.
$(BIN)/pip:
	$(PYTHON) -m venv --without-pip .venv
	$(BIN)/python -m ensurepip --default-pip || $(PYTHON) -m pip --python .venv install pip

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	@touch $@
