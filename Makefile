PYTHON ?= python3
BIN := .venv/bin

# pip is told not to compile every module, so Python must keep the few that it compiles on import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest install chromium

demo: install
	$(BIN)/wellspoken demo

test:
	$(MAKE) --jobs 2 lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: install chromium
	command -v chromium || $(BIN)/playwright install --only-shell chromium
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The system's Chromium, if we may install it. Failing that, the tests get Playwright's own.
chromium:
	-command -v chromium \
		|| (test -w /etc/apt && apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@
