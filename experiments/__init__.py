"""The papers' experiments: one short script each, over a shared runner."""

import os

os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count()))  # MXNet would use half
