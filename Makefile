PYTHON ?= python3
MARKS := not slow
BIN := .venv/bin
LLAMA_CPP := $(CURDIR)/.venv/llama.cpp

# Installing compiles no module, so Python must keep the few that it compiles on import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint pytest install chromium llama.cpp openai.js

demo: install
	$(BIN)/wellspoken demo

test:
	$(MAKE) --jobs lint pytest

test-all:
	$(MAKE) test MARKS=

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: install chromium llama.cpp openai.js
	command -v chromium || $(BIN)/playwright install --only-shell chromium
	PATH="$$PATH:$(LLAMA_CPP)/bin" $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "$(MARKS)"

# The system's Chromium, if we may install it. Failing that, the tests get Playwright's own.
chromium:
	-command -v chromium \
		|| (test -w /etc/apt && apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null)

# conda-forge's llama.cpp, if there is micromamba. Failing that, the tests that need it skip.
llama.cpp:
	command -v llama-server || test -x "$(LLAMA_CPP)/bin/llama-server" \
		|| micromamba create --quiet --yes --prefix "$(LLAMA_CPP)" --override-channels --channel conda-forge llama.cpp \
		|| rm -rf "$(LLAMA_CPP)"

# OpenAI's JavaScript client, if there is npm. Failing that, the test that needs it skips.
openai.js:
	-mkdir -p .venv && test -d .venv/node_modules/openai || npm install --silent --no-save --prefix .venv openai@6.49.0

install: .venv/installed

# uv unpacks in a third of pip's time. It reads none of pip's settings, so it is given any local wheels.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python .venv $(addprefix --find-links=,$(PIP_FIND_LINKS)) \
		--constraint constraints.txt --editable '.[dev]'
	touch $@
