PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
REL := $(BIN)/python run.py

.PHONY: run test test-slow test-wheel bench reproduce-tables results parsers

# Train on the sample and predict a few of its test sentences; then go from documents to triples.
run: $(READY)
	$(REL) --data sample --parser lal --plm minilm --out runs/sample
	head -n 4 rel/data/sample/test.jsonl | $(REL) predict runs/sample -
	$(REL) --data sample-documents --model joint --plm minilm --out runs/documents
	$(REL) extract runs/documents rel/data/sample_documents/texts --format csv

# The tests' models are too small to keep two threads busy, so two processes share the files.
test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# The long oracles and the real downloads.
test-slow: $(READY)
	$(BIN)/python -m pytest -m slow

# The package as a user gets it: in a new environment, where only torch is pinned.
test-wheel:
	PYTHON=$(PYTHON) .ci/wheel

# SUITES narrows it, as in `make bench SUITES="training cnn"`.
bench: $(READY)
	$(BIN)/python -m tests.bench $(SUITES)

# Both papers' runs, tables and figures. docs/reproduction.md has the variables, such as DRY=1.
# Only those of the command line are passed on. The shell expands them, so any value is safe.
typed = $(foreach name,$(.VARIABLES),$(if $(findstring command line,$(origin $(name))),"$(name)=$$$(name)"))
reproduce-tables: $(READY)
	@$(BIN)/python -m rel.reports.reproduction $(strip $(typed))

# Rewrite the tables and plots of docs/results.md, after recording any RUNS or ENSEMBLE.
results: $(READY)
	$(BIN)/python -m docs.tools.results $(RUNS) $(if $(ENSEMBLE),--ensemble $(ENSEMBLE))

# Retrain the shipped parsers. TREEBANKS holds ewt/ and gum_open/; see weights/shipped/README.md.
TREEBANKS ?= $(REL_DATA)/treebanks
split = $(TREEBANKS)/ewt/$(1).conllu $(TREEBANKS)/gum_open/$(1).conllu
TRAIN_PARSER = $(REL) train-parser --train $(call split,train) --test $(call split,test) --half --out $(@D)

parsers: $(foreach name,lal hpsg arc-standard,runs/parsers/$(name)/parser.json)
	for name in lal hpsg arc-standard; do \
	  cp runs/parsers/$$name/parser.json runs/parsers/$$name/weights.safetensors weights/shipped/$$name; \
	done

runs/parsers/lal/parser.json: | $(READY)
	$(TRAIN_PARSER) --parser lal --dev $(call split,dev)

runs/parsers/hpsg/parser.json: runs/parsers/lal/parser.json
	$(TRAIN_PARSER) --parser hpsg --dev $(call split,dev) --start-from $(<D) --share-encoder --epochs 6

runs/parsers/arc-standard/parser.json: | $(READY)
	$(TRAIN_PARSER) --parser arc-standard --dev $(TREEBANKS)/ewt/dev.conllu

$(READY): requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@
