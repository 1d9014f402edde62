# Each target first makes the environment that it needs, from the tested versions.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
EXTRAS ?= export
# Where torch's small build lies. Set it to nothing for the build with CUDA.
CPU_TORCH ?= $(if $(filter Linux,$(shell command -v nvidia-smi || uname)),https://download.pytorch.org/whl/cpu)

.PHONY: install demo test lint examples site pictures benchmarks

install: $(VENV)/.torch
	$(PIP) --editable ".[$(EXTRAS)]"

demo: $(VENV)/.base
	$(BIN)/mri-inv demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: $(VENV)/.dev
	$(BIN)/python .ci/examples.py

site: $(VENV)/.site
	$(BIN)/python -m sphinx --quiet --fail-on-warning docs build/site

pictures: $(VENV)/.dev
	$(BIN)/python docs/pictures/draw.py

benchmarks: $(VENV)/.benchmarks
	for table in speed lengths time_to_accuracy; do $(BIN)/python -m benchmarks $$table || exit; done

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.torch: constraints.txt | $(VENV)/pyvenv.cfg
	@$(if $(CPU_TORCH),$(PIP) --no-deps --retries 1 --timeout 15 --index-url $(CPU_TORCH) torch 2>/dev/null \
	  || echo "The small CPU build of torch could not be had; installing the large one.")
	@touch $@

$(VENV)/.base: pyproject.toml $(VENV)/.torch
	$(PIP) --editable ".[$(EXTRAS)]"
	@touch $@

$(VENV)/.%: pyproject.toml $(VENV)/.torch
	$(PIP) --editable ".[$*,pretrained,cluster,export]"
	@touch $@
