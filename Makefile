# Needs Python 3.11 or later, git and make.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin

.PHONY: run test test-slow bench lint install workspace

run: install
	$(BIN)/dvc repro
	@echo
	@echo "Sample animation   reports/evaluation/sample.gif"
	@echo "Evaluation report  reports/evaluation/index.html"
	@echo "Validation report  reports/validation/index.html"
	@echo "Next               $(BIN)/limbwise generate 'a person waves' -o wave.gif"

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10

test-slow: install
	$(BIN)/pytest -m slow

bench: install
	$(BIN)/python -m benchmarks.speed

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# uv compiles the dependencies. An editable package it leaves to Python, which PYTHONDONTWRITEBYTECODE would stop.
install: $(filter .tools/%,$(UV))
	UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --locked --all-extras
	@$(BIN)/python -m compileall -q src model tasks flows

# Writes params.yaml, dvc.yaml and DVC's settings again, from the defaults and src/limbwise/scaffold.
workspace: install
	$(BIN)/python -m limbwise.scaffold

# Debian's Python can lack `venv` and `pip` separately, so either will do.
.tools/bin/uv:
	($(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv) || \
		(rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv)
