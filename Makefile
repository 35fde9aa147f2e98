PYTHON ?= python3
BIN := .venv/bin
# Tests of one file share their fixtures, so a file stays with one worker. conftest.py orders them.
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-all lint install pins

demo: install
	$(BIN)/cognee-iceberg demo

test: install
	$(PYTEST) -m "not slow and not server"

test-all: install
	$(PYTEST)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

# The last step fetches the embedding model, so that nothing after it needs the network.
.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	$(BIN)/python -m compileall -q src
	$(BIN)/python -c "from cognee_iceberg.embedding import embed; embed(['ready'])"
	touch $@

pins: install
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements.txt
