PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint docs bench accuracy

demo: $(INSTALLED)
	$(BIN)/crackfleet demo

test: $(INSTALLED)
	PATH="$$PATH:$(CURDIR)/.minio/bin" $(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m crackfleet.tables.reference > docs/columns.md

# DATA is a folder of the data sets in docs/benchmarks.md.
bench: $(INSTALLED) .peer/.installed
	$(BIN)/python -m benchmarks.speed "$(DATA)" .peer/bin/python

accuracy: $(INSTALLED)
	$(BIN)/python -m benchmarks.accuracy "$(DATA)"

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The peer is under the AGPL, so it stays in an environment of its own.
.peer/.installed:
	$(PYTHON) -m venv .peer
	.peer/bin/pip install --quiet ultralytics onnx onnxruntime
	touch $@
