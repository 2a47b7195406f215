PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

# The CuPy build that suits the NVIDIA driver, if there is one. CUDA 13 needs driver 580 and
# compute capability 7.5, so an older driver or card gets CUDA 12.
EXTRA ?= $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null \
	| awk -F, '$$1+0 > 0 { seen = 1; if ($$1+0 < 580 || $$2+0 < 7.5) old = 1 } \
	END { if (seen) print old ? "cuda12" : "cuda13" }')

.PHONY: collect install dev test test-s3 test-spark lint

collect: install
	$(BIN)/benchive collect $(ARGS)

install: $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable '.$(if $(EXTRA),[$(EXTRA)])'

dev: install
	$(INSTALL) --compile-bytecode --group dev

test: dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

# Needs Java 17 or later.
test-spark: dev
	$(INSTALL) --editable '.[spark]'
	$(BIN)/pytest -m slow tests/queries -k spark

# Needs SeaweedFS's `weed` on PATH, which conda-forge has as `seaweedfs`.
test-s3: dev
	$(INSTALL) --editable '.[s3]'
	$(BIN)/pytest -m slow tests/archive/test_s3.py $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
