# Every target sets up .venv by itself. See README.md.
DATA ?= data
SCALE ?= paper
GPUS ?=
CLIPS ?=
YUNET ?=
TDDFA ?=
WIDER ?=

VENV := .venv
PY := $(VENV)/bin/python
PEERS := .venv-peers

# MXNet 1.9.1 needs Python 3.11 or older, and mxnet-cu112 a GPU of compute capability 5 to 8.
SUITABLE := import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 11))
PYTHON ?= $(shell for p in python3.11 python3.10 python3 $(wildcard $(HOME)/.pyenv/versions/3.1[01].*/bin/python); \
	do $$p -c '$(SUITABLE)' 2>/dev/null && echo $$p && break; done)
EXTRA ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null \
	| grep -q '^[5-8]\.' && echo gpu || echo cpu)

TABLES := table1 table2 table3 table4
.PHONY: setup demo test lint bench runtime dtd $(TABLES)

setup: $(VENV)/.ready

$(VENV)/.ready: setup.py
	@test -n "$(PYTHON)" || { echo "Training and the tests need Python 3.10 or 3.11: install one, or set PYTHON=." \
		"To only find landmarks, 'pip install .' works on any current Python."; exit 1; }
	test -x $(PY) || $(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --quiet --editable '.[$(EXTRA),cluster,dev]'
	touch $@

demo: setup
	$(PY) -m mxfacelm.infer mxfacelm/photos/grace_hopper.jpg

test: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(PY) -m pytest -q

lint: setup
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

$(TABLES): setup
	$(PY) -m experiments.$@ --data $(DATA) --scale $(SCALE) $(if $(GPUS),--gpus $(GPUS))

dtd: setup
	$(PY) -m experiments.dtd --data $(DATA) --scale $(SCALE) $(if $(CLIPS),--clips $(CLIPS))

# Peers live in an environment of their own. Those that don't install are skipped, and named.
$(PEERS)/.ready:
	$(PYTHON) -m venv $(PEERS)
	-$(PEERS)/bin/pip install --quiet mediapipe==0.10.14
	-$(PEERS)/bin/pip install --quiet face-alignment
	touch $@

runtime: setup $(if $(filter smoke,$(SCALE)),,$(PEERS)/.ready)
	$(PY) -m experiments.runtime --data $(DATA) --scale $(SCALE) $(if $(GPUS),--gpus $(GPUS)) \
		--fan-python $(PEERS)/bin/python

bench: setup $(PEERS)/.ready
	$(PY) -m benchmarks --peers $(PEERS)/bin/python $(if $(CLIPS),--clips $(CLIPS)) \
		$(if $(YUNET),--yunet $(YUNET)) $(if $(TDDFA),--tddfa $(TDDFA)) \
		$(if $(WIDER),--wider $(WIDER))
