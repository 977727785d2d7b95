PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-embed test-integrations fuzz lint

demo: $(VENV)/.base
	$(BIN)/slashclust demo

test: $(VENV)/.test
	$(BIN)/pytest

# These two are apart from `test`, because they install PyTorch.
test-integrations: $(VENV)/.test $(VENV)/.integrations
	$(BIN)/pytest -m integrations

test-embed: $(VENV)/.test $(VENV)/.embed
	$(BIN)/pytest -m embed

fuzz: $(VENV)/.test
	SLASHCLUST_MUTATIONS=50000 $(BIN)/pytest -k mutated

lint: $(VENV)/.lint $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# One stamp for each installed extra.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
