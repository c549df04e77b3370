PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint docs bench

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

# DATA is a folder of the data sets in docs/model.md.
bench: $(INSTALLED) .peer/yolo11n-seg.onnx
	$(BIN)/python -m benchmarks.speed "$(DATA)" .peer/yolo11n-seg.onnx

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The peer is under the AGPL, so it stays in an environment of its own.
.peer/yolo11n-seg.onnx:
	$(PYTHON) -m venv .peer
	.peer/bin/pip install --quiet ultralytics onnx
	.peer/bin/python benchmarks/export_peer.py $@
