# make run        builds Tallow and trains a small network; DATA=dir names the full Fashion-MNIST
# make run-c      does the same from a C program
# make test       runs the C and Python tests
# make lint       runs the formatters' checks, the linters and the type checker; make format mends what it can
# make sanitize   runs the C tests under AddressSanitizer and UndefinedBehaviorSanitizer
# make parity     compares with real PyTorch; PEER= names its Python, or else one is installed in build/peer;
#                 ARGS= goes to tests/parity/run.py, such as --jobs 8
# make libraries  runs short jobs on transformers, Lightning and others in build/libraries; ARGS= goes to pytest
# make extensions builds the tests' extension under both ABIs, as C++17 and 20, and its CUDA part where there is nvcc
# make wheel      builds dist/*.whl for any Linux with glibc 2.28; CONDA= names micromamba, mamba or conda
# make wheelhouse gathers in wheelhouse/ what a machine with no network needs; EXTRAS=cu13 adds NVIDIA's wheels
# make routes     walks every way to install Tallow, or those in ROUTES=; make timings measures the builds
# make clean      removes all that these made
#
# What they need from PyPI goes into .venv. PYTHON= names an interpreter that has it already: then nothing is
# downloaded or installed. Either way the extension is built in build/ and the package is used where it lies.
# DEBUG=1, USE_CUDA=0, CC, CFLAGS and MAX_JOBS work as they do for pip.

MAKEFLAGS += --no-print-directory --no-builtin-rules
.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: build run run-c test lint format sanitize wheel wheelhouse routes timings parity libraries extensions clean prerequisites configure

WERROR ?= OFF
JOBS ?= $(or $(MAX_JOBS),$(shell nproc))
# Layout and findings change from one release of these to the next; CI uses 14.
CLANG_FORMAT ?= $(shell command -v clang-format-14 || echo clang-format)
CLANG_TIDY ?= $(shell command -v clang-tidy-14 || echo clang-tidy)

# $(call require,COMMAND,ADVICE) stops with one line of advice unless the command succeeds.
require = $(if $(shell { $(1); } >/dev/null 2>&1 && echo yes),,$(error $(2)))
RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
HAS_HEADERS := -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
HAS_CMAKE := cmake --version | awk -F'[ .]' 'NR == 1 { ok = $$3 * 100 + $$4 >= 318 } END { exit !ok }'

ifdef PYTHON
  BASE_PYTHON := $(PYTHON)
  PY := $(PYTHON)
  needs =
else
  BASE_PYTHON := $(shell for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do \
                   $$name $(RECENT) 2>/dev/null && break; done; echo $$name)
  PY := $(CURDIR)/.venv/bin/python
  needs = $(1:%=.venv/has-%)
endif
# pip puts cmake and ninja beside the interpreter. A relative PYTHON= is made absolute here, for CMake.
PY_PATH := $(if $(PYTHON),$(shell $(PY) -c 'import sys; print(sys.executable)' 2>/dev/null),$(PY))
WITH_TOOLS := PATH="$$(dirname "$(PY_PATH)"):$$PATH"
IN_PLACE := PYTHONPATH="$(CURDIR)/python$${PYTHONPATH:+:$$PYTHONPATH}" "$(PY_PATH)"
CONFIGURE := $(WITH_TOOLS) cmake -S . -G Ninja --log-level=WARNING -DTALLOW_WERROR=$(WERROR) -DTALLOW_READ_ENVIRONMENT=ON
DATA_PATH = "$(patsubst ~/%,$(HOME)/%,$(DATA))"
C_FILES = $(shell find include src python/ext tests examples $(wildcard bench) -name '*.[ch]' -o -name '*.cu' \
                         -o -name '*.[ch]pp')

prerequisites:
	@$(call require,command -v $(firstword $(CC)),A C compiler is missing: install gcc or clang (Debian: build-essential))
	@$(call require,$(BASE_PYTHON) $(RECENT),$(or $(PYTHON),python3) is missing or too old: install Python 3.11 or later)
	@$(call require,$(BASE_PYTHON) $(HAS_HEADERS),Python.h is missing: install Python's headers (Debian: python3-dev))
ifdef PYTHON
	@$(call require,$(WITH_TOOLS) $(HAS_CMAKE),CMake 3.18 or later is missing: install cmake)
	@$(call require,$(WITH_TOOLS) ninja --version,Ninja is missing: install ninja (Debian: ninja-build))
	@$(call require,$(PY) -c 'import numpy$(COMMA) PIL$(COMMA) tqdm',$(PY) lacks a package: install numpy pillow tqdm)
endif
COMMA := ,

# The environment

PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --no-compile

.venv/has-python: | prerequisites
	@$(call require,$(BASE_PYTHON) -c 'import ensurepip',Python's venv module is missing: install it (Debian: python3-venv))
	$(BASE_PYTHON) -m venv .venv
	@echo ../../../../python > "$$(echo .venv/lib/python*/site-packages)/tallow.pth"
	@{ $(HAS_CMAKE); } 2>/dev/null || "$(PY)" $(PIP_INSTALL) cmake
	@command -v ninja >/dev/null || "$(PY)" $(PIP_INSTALL) ninja
	@touch $@

# has-runtime stands for the dependencies in pyproject.toml, and has-NAME for those of the extra NAME.
.venv/has-%: pyproject.toml .venv/has-python
	@echo "Installing the $* dependencies in .venv"
	@"$(PY)" -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	    print(*p["optional-dependencies"].get("$*", p["dependencies"]), sep="\n")' > $@.txt
	@"$(PY)" $(PIP_INSTALL) -r $@.txt
	@mv $@.txt $@

# Building

TESTS := OFF
test lint: TESTS := ON

configure: prerequisites $(call needs,runtime)
	@$(CONFIGURE) -B build -DTALLOW_PYTHON=ON -DTALLOW_TESTS=$(TESTS) -DPython_EXECUTABLE="$(PY_PATH)" >/dev/null

build: configure
	@$(WITH_TOOLS) cmake --build build --parallel $(JOBS)
	@$(WITH_TOOLS) cmake --install build --prefix "$(CURDIR)/python" >/dev/null

run: build
	@$(IN_PLACE) -m tallow run examples/fashion_mnist.py $(if $(DATA),--data $(DATA_PATH))

run-c: configure
	@$(WITH_TOOLS) cmake --build build --parallel $(JOBS) --target fashion_mnist
	@build/fashion_mnist $(if $(DATA),$(DATA_PATH))

# Packaging

# The wheel's tools come from conda-forge: a compiler with an old glibc, and the oldest Python that Tallow runs on.
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
MACHINE := $(shell uname -m)
CONDA_PLATFORM := linux-$(MACHINE:x86_%=%)
PORTABLE := PATH="$(CURDIR)/build/manylinux/bin:$$PATH"
PORTABLE_CC := $(MACHINE)-conda-linux-gnu-gcc
PYTHON_VERSION ?= $(shell $(BASE_PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')

# That compiler would write its own folder into each library's search path.
build/manylinux/has-tools:
	@$(if $(CONDA),,$(error A portable wheel needs micromamba, mamba or conda; `pip wheel .` makes one for this system))
	@rm -rf $(@D)
	$(CONDA) create -q -y -p "$(CURDIR)/$(@D)" --override-channels -c conda-forge \
	    gcc_impl_$(CONDA_PLATFORM)=13 sysroot_$(CONDA_PLATFORM)=2.28 python=3.11 pip patchelf
	@sed -i 's/%{!static:-rpath [^}]*}//' "$$($(@D)/bin/$(PORTABLE_CC) -print-file-name=specs)"
	@$(PORTABLE) python $(PIP_INSTALL) auditwheel
	@touch $@

wheel: build/manylinux/has-tools
	@rm -rf build/unrepaired dist/*.whl
	$(PORTABLE) CC=$(PORTABLE_CC) python -m pip wheel --quiet --no-deps -w build/unrepaired -C build-dir=build/wheel .
	@$(PORTABLE) auditwheel repair --plat manylinux_2_28_$(MACHINE) --only-plat -w dist build/unrepaired/*

wheelhouse: wheel
	$(PORTABLE) python -m pip download --quiet --only-binary :all: --python-version $(PYTHON_VERSION) -d wheelhouse \
	    "$$(echo dist/*.whl)$(if $(EXTRAS),[$(EXTRAS)])"

# Checking

test: build $(call needs,test)
	@$(call require,"$(PY_PATH)" -c 'import pytest',$(PY) lacks a package: install pytest)
	@cd build && $(WITH_TOOLS) ctest --output-on-failure --parallel $(JOBS)
	@$(IN_PLACE) -m pytest -q $$("$(PY_PATH)" -c 'import xdist' 2>/dev/null && echo --numprocesses $(JOBS) --dist worksteal)

# The build writes the stub that mypy reads, and the sources that clang-tidy includes.
lint: build $(call needs,test dev)
	@$(call require,$(CLANG_FORMAT) --version && $(CLANG_TIDY) --version,Install clang-format and clang-tidy)
	"$(PY_PATH)" -m ruff check --quiet
	"$(PY_PATH)" -m ruff format --check --quiet
	"$(PY_PATH)" -m mypy
	@echo clang-format && $(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	@echo clang-tidy && printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 4 -P $(JOBS) $(CLANG_TIDY) --quiet -p build
	@$(CLANG_TIDY) --quiet tests/cpp/*.cpp -- -std=c++17 -Iinclude

format: $(call needs,dev)
	"$(PY_PATH)" -m ruff check --quiet --fix-only
	"$(PY_PATH)" -m ruff format --quiet
	@$(CLANG_FORMAT) -i $(C_FILES)

sanitize: prerequisites $(call needs,python)
	@$(CONFIGURE) -B build/sanitize -DTALLOW_TESTS=ON -DTALLOW_SANITIZE=ON >/dev/null
	@$(WITH_TOOLS) cmake --build build/sanitize --parallel $(JOBS)
	@cd build/sanitize && $(WITH_TOOLS) ctest --output-on-failure --parallel $(JOBS)

routes: prerequisites
	@$(BASE_PYTHON) tools/routes.py $(ROUTES)

timings: prerequisites
	@$(BASE_PYTHON) tools/routes.py timings

build/peer/has-torch:
	@$(if $(PYTHON),$(error With PYTHON= nothing is installed: name a Python that has PyTorch with PEER=))
	$(BASE_PYTHON) -m venv build/peer
	build/peer/bin/python $(PIP_INSTALL) torch==2.13.0 torchvision==0.28.0 requests sentencepiece six tqdm
	build/peer/bin/python $(PIP_INSTALL) --no-deps torchtext==0.6.0
	@touch $@

parity: build $(call needs,test) $(if $(PEER),,build/peer/has-torch)
	@$(IN_PLACE) tests/parity/run.py --peer "$(or $(PEER),$(CURDIR)/build/peer/bin/python)" $(ARGS)

build/libraries/has-all: tests/libraries/requirements.txt
	$(BASE_PYTHON) -m venv --clear $(@D)
	PYTHONPATH="$(CURDIR)/python" $(@D)/bin/python $(subst -m pip,-m tallow pip,$(PIP_INSTALL)) -r $<
	@touch $@

libraries: build build/libraries/has-all
	@PYTHONPATH="$(CURDIR)/python" build/libraries/bin/python -m tallow run -m pytest -q tests/libraries $(ARGS)

extensions: build $(call needs,test)
	@$(WITH_TOOLS) TALLOW_TEST_EXTENSIONS=all $(IN_PLACE) -m pytest -q tests/python/test_extension.py

clean:
	rm -rf build dist .venv .mypy_cache .pytest_cache .ruff_cache wheelhouse $(if $(wildcard .git),cmake/commit.txt)
	cd python/tallow && rm -rf *.so _C.pyi include share
	find . -name __pycache__ -prune -exec rm -rf {} +
