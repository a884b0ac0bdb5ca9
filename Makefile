PYTHON ?= python3
BIN := .venv/bin

COG := $(BIN)/cog -I docs --verbosity=1

.PHONY: run test lint docs check-docs check-wheel check-platforms

run: .venv/.run
	$(BIN)/backtrail

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.lint
	$(COG) -r docs/*.md

check-docs: .venv/.lint
	$(COG) --check --diff --check-fail-msg='Run `make docs`.' docs/*.md

check-wheel: | $(BIN)/python
	$(BIN)/python .ci/check_wheel.py

check-platforms: .venv/.lint
	$(BIN)/python .ci/check_platforms.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Backtrail needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --prefer-binary -e .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --prefer-binary -e '.[$*]'
	@touch $@
