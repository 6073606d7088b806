PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test install browser

demo: install
	$(BIN)/wellspoken demo

test: install browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The system's Chromium where there is one or we may install it; otherwise Playwright's own.
browser: install
	command -v chromium \
		|| (test -w /etc/apt && apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null) \
		|| $(BIN)/playwright install --only-shell chromium

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
