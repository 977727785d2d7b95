PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-embed fuzz lint

demo: $(VENV)/.base
	$(BIN)/slashclust demo

test: $(VENV)/.test
	$(BIN)/pytest

# Apart from `test`, because it installs PyTorch and downloads a model.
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
