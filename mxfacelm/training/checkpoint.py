"""Checkpoints: parameters, optimizer state and the curve so far, as plain arrays in one file."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from mxfacelm.common.files import atomic
from mxfacelm.errors import Error
from mxfacelm.nets.compat import Block, gluon, mx

FORMAT = 1

Curve = list[tuple[float, float, float, float]]
"""For each finished epoch: its last step, mean loss, validation error, and seconds of training."""


def _moments(state: Any) -> list[mx.nd.NDArray]:
    return [] if state is None else list(state) if isinstance(state, tuple) else [state]


def save(path: Path, net: Block, trainer: gluon.Trainer, step: int, curve: Curve) -> None:
    """Write a checkpoint. Gluon's own `save_states` pickles, and loading that could run code."""
    arrays = {"format": np.array(FORMAT), "step": np.array(step), "curve": np.array(curve)}
    for name, parameter in net._collect_params_with_prefix().items():
        arrays[f"parameter/{name}"] = parameter.list_data()[0].asnumpy()
        state = trainer._updaters[0].states.get(trainer._param2idx[parameter.name])
        for i, moment in enumerate(_moments(state)):
            arrays[f"moment{i}/{name}"] = moment.asnumpy()
    with atomic(path) as draft:
        np.savez(draft, **arrays)


def load(path: Path, net: Block, trainer: gluon.Trainer | None = None) -> tuple[int, Curve]:
    """Restore what `save` wrote. Returns the steps done, and the curve."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Error(f"{path}: damaged checkpoint") from error
    if arrays["format"] > FORMAT:
        raise Error(f"{path}: written by a newer mxfacelm; upgrade to read it")
    for name, parameter in net._collect_params_with_prefix().items():
        parameter.set_data(mx.nd.array(arrays[f"parameter/{name}"]))
        if trainer is None or f"moment0/{name}" not in arrays:
            continue
        index = trainer._param2idx[parameter.name]
        for updater, weight in zip(trainer._updaters, parameter.list_data(), strict=True):
            updater.states[index] = trainer.optimizer.create_state(index, weight)
            updater.states_synced[index] = True
            for i, moment in enumerate(_moments(updater.states[index])):
                moment[:] = arrays[f"moment{i}/{name}"]
    if trainer is not None:
        trainer.optimizer.begin_num_update = trainer.optimizer.num_update = int(arrays["step"])
    return int(arrays["step"]), [tuple(row) for row in arrays["curve"].tolist()]
