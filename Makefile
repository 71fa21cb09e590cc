PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
LOWEST := .venv/lowest
NEWEST := .venv/newest
IN_PARALLEL := -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: book pdf lab test test-sql test-lowest test-newest lint test-wheel pins

book: $(READY)
	$(BIN)/greygrove build

pdf: $(READY)
	$(BIN)/greygrove build --pdf

lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" .binder/start jupyter lab --LabApp.default_url=/lab/tree/notebooks $(LAB_OPTIONS)

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest $(IN_PARALLEL)

test-sql: $(READY)
	GREYGROVE_SQL_SERVERS="postgres mysql" OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/fitted/test_sql.py \
		-k "postgres or mysql"

# The core alone at its lowest bounds, which have no wheels beyond Python 3.12. The book, its
# studies and its tools are pinned, so their tests stay out.
test-lowest: $(READY)
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install -q --compile-bytecode --python $(LOWEST) --resolution lowest-direct -e .
	$(BIN)/uv pip install -q --python $(LOWEST) hypothesis pytest pytest-xdist
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(IN_PARALLEL) --disable-warnings \
		--ignore tests/book --ignore tests/compendium --ignore tests/studies \
		--ignore src/greygrove/compendium --ignore src/greygrove/studies

# The records' digests come from Python's syntax trees and bytecode, which each release changes.
test-newest: $(READY)
	micromamba create -q -y -p $(CURDIR)/$(NEWEST) -c conda-forge python=3.14
	$(BIN)/uv pip install -q --python $(NEWEST)/bin/python -c requirements.txt -e ".[book]" \
		hypothesis pytest
	OMP_NUM_THREADS=1 $(NEWEST)/bin/pytest -q tests/studies/test_digests.py \
		tests/studies/test_records.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-wheel: $(READY)
	.ci/check-wheel

codecheck.yml: data/published/manifest.csv CITATION.cff .ci/write-codecheck | $(READY)
	$(BIN)/python .ci/write-codecheck > $@

pins: $(READY)
	$(BIN)/uv pip compile pyproject.toml --all-extras --group xgboost --universal \
		--python-version 3.11 --fork-strategy fewest --no-annotate --no-header -o requirements.txt

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip install -q --compile-bytecode --python .venv -r requirements.txt -e .
	touch $@
