PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

WITH_TOOLS := PATH="$$PATH:/usr/sbin:$(CURDIR)/.minio/bin"
# No network but loopback, and whatever is started inside ends with it. It needs root.
SEALED := unshare --net --pid --uts --mount-proc --fork --kill-child \
	sh -c 'ip link set lo up && hostname localhost && "$$@"' sh

.PHONY: demo test lint docs wheel cluster-drill drills bench accuracy segmenter texture

demo: $(INSTALLED)
	$(BIN)/crackfleet demo

test: $(INSTALLED)
	$(WITH_TOOLS) $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

wheel: $(INSTALLED)
	rm -rf dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

cluster-drill: wheel
	$(WITH_TOOLS) $(SEALED) $(BIN)/pytest drills/test_cluster.py

drills: wheel
	$(WITH_TOOLS) $(SEALED) $(BIN)/pytest drills

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m crackfleet.tables.reference > docs/columns.md

# DATA is a folder of the data sets in docs/benchmarks.md.
bench: $(INSTALLED) .peer/.installed
	$(WITH_TOOLS) $(BIN)/python -m benchmarks "$(DATA)" $(PARTS)

accuracy: $(INSTALLED)
	$(BIN)/python -m benchmarks.accuracy "$(DATA)"
	$(BIN)/python -m benchmarks.steadiness "$(DATA)"

SETS := $(foreach set,sdnet-deck sdnet-wall crack-seg,"$(DATA)/$(set)/index.csv") \
	--clutter "$(DATA)/bridge-clutter/index.csv"

segmenter: $(INSTALLED)
	$(BIN)/crackfleet train segmenter $(SETS) "$(DATA)/ccic/index.csv" \
		--config configs/segmenter.yaml --out build/first-round
	$(BIN)/crackfleet train segmenter $(SETS) "$(DATA)/ccic/index.csv" --from build/first-round \
		--config configs/segmenter-second-round.yaml --out crackfleet/models/segmenter

texture: $(INSTALLED)
	$(BIN)/crackfleet train texture $(SETS) --finds \
		--config configs/texture.yaml --out crackfleet/models/texture

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The peer is under the AGPL, so it stays in an environment of its own.
.peer/.installed:
	$(PYTHON) -m venv .peer
	.peer/bin/pip install --quiet ultralytics onnx onnxruntime
	touch $@
