PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
REL := $(BIN)/python run.py

.PHONY: run test test-slow bench reproduce-tables parsers

# Train on the sample, print its score, and predict a few of its test sentences.
run: $(READY)
	$(REL) --data sample --parser lal --plm minilm --out runs/sample
	head -n 4 rel/data/sample/test.jsonl | $(REL) predict runs/sample -

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest

# The long oracles and the real downloads.
test-slow: $(READY)
	$(BIN)/python -m pytest -m slow

# SUITES narrows it, as in `make bench SUITES="training cnn"`.
bench: $(READY)
	$(BIN)/python -m tests.bench $(SUITES)

# Both papers' runs, tables and figures. docs/reproduction.md has the variables, such as DRY=1.
reproduce-tables: $(READY)
	@$(BIN)/python -m rel.reproduction

$(READY): requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@
