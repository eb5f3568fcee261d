# Every target sets up the Python environment that it needs. docs/install.md explains how, and
# docs/reproduction.md explains the experiments' variables.
DATA ?= data
SCALE ?= paper
SEEDS ?=
GPUS ?=
CLIPS ?=
PHOTOS ?=
ONLY ?=
YUNET ?=
TDDFA ?=
WIDER ?=
FACES ?=

EXTRAS := cpu,torch,cluster,dev
VENV := .venv
GPU_VENV := .venv-gpu
PEERS := .venv-peers
PY := $(VENV)/bin/python

# uv finds or downloads the Python that .python-version names. If uv is missing, we install it.
OWN_UV := .venv-uv/bin/uv
UV := $(or $(shell command -v uv),$(OWN_UV))

# mxnet-cu112 drives GPUs of compute capability 5 to 8. It has an environment of its own, because
# its CUDA 11 libraries would overwrite PyTorch's. Other GPUs are driven by PyTorch, from .venv.
CAPABILITIES := $(if $(GPUS)$(filter paper,$(SCALE)),$(shell \
	nvidia-smi --query-gpu=compute_cap --format=csv,noheader $(if $(GPUS),--id=$(GPUS)) 2>/dev/null))
MXNET_DRIVES := $(and $(CAPABILITIES),$(if $(filter-out 5.% 6.% 7.% 8.%,$(CAPABILITIES)),,yes))
TRAINING_VENV := $(if $(MXNET_DRIVES),$(GPU_VENV),$(VENV))
EXPERIMENT = $(TRAINING_VENV)/bin/python -m experiments.$@ --data "$(DATA)" --scale $(SCALE) \
	$(if $(GPUS),--gpus $(GPUS))

TABLES := table1 table2 table3 table4
.PHONY: setup demo test lint bench runtime dtd $(TABLES)

setup: $(VENV)/.ready

demo: $(VENV)/.inference
	$(PY) -m mxfacelm.infer mxfacelm/photos/grace_hopper.jpg

test: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(PY) -m pytest -q -n logical --maxprocesses 4 --dist loadfile

lint: setup
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(VENV)/bin/lint-imports --no-cache
	$(PY) -m mypy

$(TABLES): $(TRAINING_VENV)/.ready
	$(EXPERIMENT) $(if $(SEEDS),--seeds $(SEEDS))

dtd: $(TRAINING_VENV)/.ready
	$(EXPERIMENT) $(if $(CLIPS),--clips $(CLIPS))

runtime: $(TRAINING_VENV)/.ready $(if $(filter smoke,$(SCALE)),,$(PEERS)/.ready)
	$(EXPERIMENT) --fan-python $(PEERS)/bin/python

bench: setup $(PEERS)/.ready
	$(PY) -m benchmarks --peers $(PEERS)/bin/python $(if $(ONLY),--only $(ONLY)) \
		$(if $(CLIPS),--clips $(CLIPS)) $(if $(PHOTOS),--photos $(PHOTOS)) \
		$(if $(YUNET),--yunet "$(YUNET)") $(if $(TDDFA),--tddfa "$(TDDFA)") \
		$(if $(WIDER),--wider "$(WIDER)") $(if $(FACES),--faces "$(FACES)")

# The environments

$(OWN_UV):
	python3 -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet uv

# Installs the package, with the extras $(1), in the environment that holds the target. An
# environment of another Python is replaced. OpenCV's usual build needs the system's libGL, so
# where that is missing, the build without windows takes its place.
define install
	@$(@D)/bin/python -V 2>/dev/null | grep -qF "Python $$(cat .python-version)." \
		|| "$(UV)" venv --quiet --seed --clear $(@D)
	"$(UV)" pip install --quiet --python $(@D) --editable '.$(1)'
	@$(@D)/bin/python -c 'import cv2' 2>/dev/null || { \
		echo "No libGL here, so using OpenCV without windows: --show will not work in $(@D)."; \
		"$(UV)" pip install --quiet --python $(@D) --reinstall --no-deps 'opencv-python-headless<5'; }
	@touch $@
endef

$(VENV)/.inference: setup.py .python-version | $(UV)
	$(call install)

$(VENV)/.ready: $(VENV)/.inference
	$(call install,[$(EXTRAS)])

$(GPU_VENV)/.ready: setup.py .python-version | $(UV)
	$(call install,[gpu])

# MediaPipe 0.10.14 is the last release whose wheel holds its models, and it needs Python 3.12.
# PYENV_VERSION lets pyenv, where it is in use, offer that Python despite .python-version.
# A peer that does not install is skipped, and the tables say so.
$(PEERS)/.ready: | $(UV)
	PYENV_VERSION=3.12 "$(UV)" venv --quiet --no-config --clear --python 3.12 $(PEERS)
	-"$(UV)" pip install --quiet --no-config --python $(PEERS) mediapipe==0.10.14
	-"$(UV)" pip install --quiet --no-config --python $(PEERS) face-alignment
	@touch $@
