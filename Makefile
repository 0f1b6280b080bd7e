PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench kernels tree

demo: $(VENV)/installed
	$(BIN)/floortrack demo $(ARGS)

test: kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/installed-dev node_modules tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/tree $(BIN)/lint-imports
	npx eslint

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Compiled beforehand, or each of pytest's workers would do it.
kernels: $(VENV)/installed-dev
	$(BIN)/python -c "from floortrack.tracker.pipeline import warm_up; warm_up()"
	$(BIN)/python -c "from floortrack.tracker.site.site import warm_up; warm_up()"

# The layout that pyproject.toml installs, for tools that read the code without importing it.
tree:
	@rm -rf build/tree && mkdir -p build/tree/floortrack && cd build/tree/floortrack && \
	ln -s $(addprefix ../../../,api/*.py calibration cli common evaluation tracker) .

node_modules: package.json
	npm install --no-audit --no-fund --no-package-lock --silent
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
