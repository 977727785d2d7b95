PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-embed test-integrations test-lowest fuzz lint docs

demo: $(VENV)/.base
	$(BIN)/slashclust demo

test: $(VENV)/.test
	$(BIN)/pytest

test-slow: $(VENV)/.test
	$(BIN)/pytest -m slow

# These two are apart from `test`, because they install PyTorch. Some examples in the docs need them.
test-integrations: $(VENV)/.test $(VENV)/.integrations
	$(BIN)/pytest -m integrations
	$(BIN)/pytest tests/docs

test-embed: $(VENV)/.test $(VENV)/.embed
	$(BIN)/pytest -m embed
	$(BIN)/pytest tests/docs

# The oldest versions that pyproject.toml allows. Their wheels need Python 3.11 or 3.12.
test-lowest:
	$(PYTHON) -m venv --clear $(VENV)-lowest
	$(VENV)-lowest/bin/pip install --quiet uv
	$(VENV)-lowest/bin/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable ".[test]"
	NUMBA_CACHE_DIR=$(abspath $(VENV)-lowest/kernels) $(VENV)-lowest/bin/pytest

fuzz: $(VENV)/.test
	SLASHCLUST_MUTATIONS=50000 $(BIN)/pytest -k mutated

lint: $(VENV)/.lint $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.docs
	$(BIN)/zensical build --clean --strict

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# One stamp for each installed extra.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
