"""Checkpoints: the parameters, the optimizer's state and the curve so far, as plain arrays.

Gluon's own `save_states` pickles, and loading a pickle can run code, so it is not used.
"""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from mxfacelm.common.files import atomic
from mxfacelm.errors import Error
from mxfacelm.nets.compat import Block, gluon, mx
from mxfacelm.training.task import Task

FORMAT = 1
LOSS_PREFIX = "loss/"
"""This starts the names of parameters that the loss learns beside the network's."""

type Curve = list[tuple[float, float, float, float]]
"""For each finished epoch: its last step, mean loss, validation error, and seconds of training."""


def _moments(state: Any) -> list[mx.nd.NDArray]:
    """Return an optimizer's state for one parameter as a list of arrays."""
    return [] if state is None else list(state) if isinstance(state, tuple) else [state]


def _parameters(task: Task) -> dict[str, gluon.Parameter]:
    own = {
        LOSS_PREFIX + n: p for n, p in task.objective._reg_params.items() if p.grad_req != "null"
    }
    return task.net._collect_params_with_prefix() | own


def save(path: Path, task: Task, trainer: gluon.Trainer, step: int, curve: Curve) -> None:
    """Write a checkpoint, whole or not at all."""
    arrays = {"format": np.array(FORMAT), "step": np.array(step), "curve": np.array(curve)}
    for name, parameter in _parameters(task).items():
        arrays[f"parameter/{name}"] = parameter.list_data()[0].asnumpy()
        state = trainer._updaters[0].states.get(trainer._param2idx[parameter.name])
        for i, moment in enumerate(_moments(state)):
            arrays[f"moment{i}/{name}"] = moment.asnumpy()
    with atomic(path) as draft:
        np.savez(draft, **arrays)


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        newer = arrays["format"] > FORMAT
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise Error(f"{path}: damaged checkpoint") from error
    if newer:
        raise Error(f"{path}: written by a newer mxfacelm; upgrade to read it")
    return arrays


def load_network(path: Path, net: Block) -> None:
    """Give a new network the parameters in a checkpoint, on the CPU."""
    arrays = _read(path)
    for name, parameter in net._collect_params_with_prefix().items():
        parameter._load_init(mx.nd.array(arrays[f"parameter/{name}"]), mx.cpu())


def load(path: Path, task: Task, trainer: gluon.Trainer) -> tuple[int, Curve]:
    """Restore all that `save` wrote. Return the number of steps done, and the curve."""
    arrays = _read(path)
    for name, parameter in _parameters(task).items():
        if name.startswith(LOSS_PREFIX) and f"parameter/{name}" not in arrays:
            continue  # The run began before its loss had this parameter.
        parameter.set_data(mx.nd.array(arrays[f"parameter/{name}"]))
        if f"moment0/{name}" not in arrays:
            continue
        index = trainer._param2idx[parameter.name]
        for updater, weight in zip(trainer._updaters, parameter.list_data(), strict=True):
            updater.states[index] = trainer.optimizer.create_state(index, weight)
            updater.states_synced[index] = True
            for i, moment in enumerate(_moments(updater.states[index])):
                moment[:] = arrays[f"moment{i}/{name}"]
    trainer.optimizer.begin_num_update = trainer.optimizer.num_update = int(arrays["step"])
    return int(arrays["step"]), [tuple(row) for row in arrays["curve"].tolist()]
