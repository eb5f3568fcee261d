"""Checkpoints: the parameters, the optimizer's state and the curve so far, as plain arrays.

Gluon's own `save_states` pickles, and loading a pickle can run code, so it is not used.
"""

import zipfile
from collections.abc import Sequence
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


def _listed(state: Any) -> list[mx.nd.NDArray]:
    """Return an optimizer's state for one parameter as a list of arrays."""
    return [] if state is None else list(state) if isinstance(state, tuple) else [state]


def moments(trainer: gluon.Trainer, parameter: gluon.Parameter) -> list[np.ndarray]:
    """Return the optimizer's state for a parameter. It has none before its first step."""
    state = trainer._updaters[0].states.get(trainer._param2idx[parameter.name])
    return [moment.asnumpy() for moment in _listed(state)]


def set_moments(
    trainer: gluon.Trainer, parameter: gluon.Parameter, arrays: Sequence[np.ndarray]
) -> None:
    """Set the optimizer's state for a parameter on every context, from the first of the arrays."""
    index = trainer._param2idx[parameter.name]
    for updater, weight in zip(trainer._updaters, parameter.list_data(), strict=True):
        updater.states[index] = trainer.optimizer.create_state(index, weight)
        updater.states_synced[index] = True
        for moment, array in zip(_listed(updater.states[index]), arrays, strict=False):
            moment[:] = array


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
        for i, moment in enumerate(moments(trainer, parameter)):
            arrays[f"moment{i}/{name}"] = moment
    with atomic(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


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
        if keys := [key for i in range(2) if (key := f"moment{i}/{name}") in arrays]:
            set_moments(trainer, parameter, [arrays[key] for key in keys])
    trainer.optimizer.begin_num_update = trainer.optimizer.num_update = int(arrays["step"])
    return int(arrays["step"]), [tuple(row) for row in arrays["curve"].tolist()]
