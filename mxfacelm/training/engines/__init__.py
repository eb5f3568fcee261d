"""Engines, which compute a batch's losses and gradients on the chosen hardware.

The networks, losses, optimizers and checkpoints are Gluon's whichever engine runs.
"""

import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.nets.compat import Block, autograd, mx
from mxfacelm.runtime.gluon_engine import gpu_contexts
from mxfacelm.training.data import Arrays

type Engine = Callable[[Arrays], np.ndarray]
"""An engine takes a batch and returns its losses (N,). It leaves the gradients of their sum in
the Gluon parameters, and updates the statistics of the batch norms."""

CLUSTER_VARIABLES = [
    f"DMLC_{name}" for name in ("ROLE", "PS_ROOT_URI", "PS_ROOT_PORT", "NUM_SERVER", "NUM_WORKER")
]
"""What MXNet reads from the environment to find the other machines."""
MXNET_CAPABILITIES = range(5, 9)
"""The major compute capabilities for which mxnet-cu112 holds code."""


@dataclass(frozen=True)
class Hardware:
    """Where and how a run computes. A run can be resumed on other hardware."""

    gpus: Sequence[int] = ()
    """The indices of the GPUs that share each batch. With none, the CPU computes."""
    engine: Literal["mxnet", "torch"] = "mxnet"
    bfloat16: bool = False
    """Whether the torch engine computes convolutions in bfloat16."""
    kvstore: Literal["device", "dist_sync"] = "device"
    """With `dist_sync`, several machines share each batch."""

    def __post_init__(self) -> None:
        if self.bfloat16 and self.engine != "torch":
            raise Error("only the torch engine computes in bfloat16")
        missing = [name for name in CLUSTER_VARIABLES if name not in os.environ]
        if self.kvstore == "dist_sync" and missing:
            raise Error(f"dist_sync needs the variable {missing[0]}; see docs/training.md")

    def contexts(self) -> list[mx.Context]:
        """Return the MXNet contexts that hold the parameters."""
        return gpu_contexts(self.gpus) if self.gpus and self.engine == "mxnet" else [mx.cpu()]

    def loaders(self) -> int:
        """Return how many processes make batches: one for each spare core beside a GPU."""
        return (os.process_cpu_count() or 1) - 1 if self.gpus else 0

    def store(self) -> mx.kv.KVStore:
        """Return a new store, which sums the gradients over contexts and machines."""
        on_cpu = self.kvstore == "device" and not (self.gpus and self.engine == "mxnet")
        return mx.kv.create("local" if on_cpu else self.kvstore)

    def start(self, objective: Block, example: Arrays) -> Engine:
        """Return the engine for an initialized objective that takes arrays like `example`."""
        if self.engine == "mxnet":
            return mxnet_engine(objective, self.contexts())
        from mxfacelm.training.engines.pytorch import TorchEngine

        devices = [f"cuda:{index}" for index in self.gpus] or ["cpu"]
        return TorchEngine(objective, len(example), devices, self.bfloat16)


CPU = Hardware()
"""The default: MXNet on this machine's CPU."""


def close_store(store: mx.kv.KVStore) -> None:
    """Free a store now, and not whenever Python collects it.

    The machines of `dist_sync` wait for each other there, so one that left without it would keep
    the others waiting for ever.
    """
    store.__del__()
    store.handle = None  # Freeing a null handle does nothing.


def engine_for(gpus: Sequence[int]) -> Literal["mxnet", "torch"]:
    """Return `mxnet` if MXNet can drive all these GPUs, or if there are none, and else `torch`."""
    if not gpus:
        return "mxnet"
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.check_output([*query, f"--id={','.join(map(str, gpus))}"], text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Error("nvidia-smi does not list these GPUs: check them and their driver") from error
    supported = all(int(float(line)) in MXNET_CAPABILITIES for line in answer.split())
    return "mxnet" if supported else "torch"


def split_batch(batch: Arrays, parts: int) -> list[Arrays]:
    """Cut a batch into this many batches of about equal length."""
    return list(zip(*(np.array_split(array, parts) for array in batch), strict=True))


def mxnet_engine(objective: Block, contexts: Sequence[mx.Context]) -> Engine:
    """Return the engine that splits each batch over MXNet contexts."""
    objective.hybridize(static_alloc=True, static_shape=True)

    def backward(batch: Arrays) -> np.ndarray:
        inputs = [
            [mx.nd.array(array, context, array.dtype) for array in part]
            for part, context in zip(split_batch(batch, len(contexts)), contexts, strict=True)
        ]
        with autograd.record():
            losses = [objective(*arrays) for arrays in inputs]
        autograd.backward(losses)
        return np.concatenate([loss.asnumpy() for loss in losses])

    return backward
