PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-embed test-integrations fuzz kernels lint docs

demo: $(VENV)/.base
	$(BIN)/slashclust demo

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: $(VENV)/.test
	$(BIN)/pytest -m slow

# These two are apart from `test`, because they install PyTorch. Some examples in the docs need them.
test-integrations: $(VENV)/.test $(VENV)/.integrations
	$(BIN)/pytest -m integrations
	$(BIN)/pytest tests/docs

test-embed: $(VENV)/.test $(VENV)/.embed
	$(BIN)/pytest -m embed
	$(BIN)/pytest tests/docs

fuzz: $(VENV)/.test
	SLASHCLUST_MUTATIONS=50000 $(BIN)/pytest -k mutated

# After a change to which kernels a fit calls: the list by which a first run compiles on several cores.
kernels: $(VENV)/.base
	$(BIN)/python tests/cli/record_kernels.py

lint: $(VENV)/.lint $(VENV)/.test node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

docs: $(VENV)/.docs
	$(BIN)/zensical build --clean --strict

$(VENV)/.base: pyproject.toml .python-version
	@$(PYTHON) -c '' 2>/dev/null || { echo "$(PYTHON) is missing: get it with 'uv python install $(PYTHON:python%=%)' or from python.org" >&2; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# The linter of the report's script.
node_modules: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

# One stamp for each installed extra.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
