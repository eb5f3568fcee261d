"""The papers' experiments. Each is one short script, and docs/reproduction.md describes them."""

import os

# MXNet would use only half of the cores.
os.environ.setdefault("OMP_NUM_THREADS", str(os.process_cpu_count() or 1))
