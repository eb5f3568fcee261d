"""A training run: a folder with its config, checkpoint and curve and, at the end, a model."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mxfacelm.common.files import atomic, read_manifest, write_manifest
from mxfacelm.errors import Error
from mxfacelm.nets import get_model
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store as model_store
from mxfacelm.runtime.gluon_engine import gpu_contexts, load_parameters
from mxfacelm.training import checkpoint
from mxfacelm.training.data import split
from mxfacelm.training.exporting import export
from mxfacelm.training.growing import grow
from mxfacelm.training.imagenet import fix_statistics, load_backbone
from mxfacelm.training.loop import CHECKPOINT, Task, fit
from mxfacelm.training.recipes import Augmentation, Recipe
from mxfacelm.training.records import Records
from mxfacelm.training.tasks import TASKS

FORMAT = 1
CONFIG = "config.json"
CURVE = "curve.csv"


def make_task(recipe: Recipe, data: Sequence[Path], contexts: Sequence[mx.Context]) -> Task:
    """The recipe's network under Xavier's initializer, with its loss and its data."""
    mx.random.seed(recipe.seed)
    net = get_model(recipe.network, **recipe.options)
    samples = [sample for folder in data for sample in Records(folder)]
    task = TASKS[net.kind](net, recipe, *split(samples, recipe.validation))
    task.objective.initialize(mx.init.Xavier(), list(contexts))
    example = task.sampler(0, np.random.default_rng(0))  # fixes the shapes of the parameters
    task.objective(*(mx.nd.array(array[None], contexts[0], array.dtype) for array in example))
    return task


def read_config(folder: Path) -> tuple[Recipe, dict[str, Any]]:
    """A run's recipe, and the rest of its config."""
    config = read_manifest(folder / CONFIG, FORMAT)
    recipe = config.pop("recipe")
    return Recipe(**{**recipe, "augmentation": Augmentation(**recipe["augmentation"])}), config


def claim(folder: Path, recipe: Recipe, data: Sequence[Path], init: str | None) -> None:
    """Write the run's config, unless the folder holds the work of a different run."""
    sets = [(records.title, len(records)) for records in map(Records, data)]
    config = {"recipe": asdict(recipe), "sets": sets, "init": init}
    progress = (folder / CHECKPOINT).exists() or (folder / model_store.MANIFEST).exists()
    if progress and (folder / CONFIG).exists():
        old, rest = read_config(folder)
        stored = {"recipe": asdict(old), "sets": rest["sets"], "init": rest["init"]}
        if json.dumps(stored) != json.dumps(config):
            raise Error(
                f"{folder} holds a run with other settings or data: "
                "choose another folder, or go on with that run by `train --resume`"
            )
    elif (folder / model_store.MANIFEST).exists():
        raise Error(f"{folder} holds a model: choose another folder")
    write_manifest(folder / CONFIG, FORMAT, {**config, "data": [str(p.resolve()) for p in data]})


def save_curve(curve: checkpoint.Curve, folder: Path) -> None:
    """Write `curve.csv` and `curve.png`."""
    with atomic(folder / CURVE) as draft:
        np.savetxt(draft, curve, "%.7g", ",", header="step,loss,validation,seconds", comments="")
    steps, *columns = np.transpose(curve)[:3]
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    for i, label in enumerate(["training loss", "validation error"]):
        figure.add_subplot(1, 2, i + 1, xlabel="step", ylabel=label).plot(steps, columns[i], ".-")
    with atomic(folder / "curve.png") as draft:
        figure.savefig(draft)


def train(
    recipe: Recipe,
    data: Sequence[Path],
    folder: Path,
    gpus: Sequence[int] = (),
    kvstore: str = "device",
    init: str | None = None,
) -> Network:
    """Train, or go on training, the run in `folder`, and export it there as a model.

    `init` names a model, or a Gluon parameter file, to start from.
    """
    contexts = gpu_contexts(gpus) if gpus else [mx.cpu()]
    store = mx.kv.create(kvstore if gpus or kvstore != "device" else "local")
    if store.rank == 0:
        claim(folder, recipe, data, init)
    task = make_task(recipe, data, contexts)
    if recipe.pretrained:
        load_backbone(task.net, Path(recipe.pretrained))
    if init and not (folder / CHECKPOINT).exists():
        start = Path(init) if Path(init).is_file() else model_store.find(init) / model_store.WEIGHTS
        if recipe.grow:
            grow(task.net, start)
        else:
            load_parameters(task.net, start, contexts)
    if recipe.fixed_statistics:
        task.net.apply(fix_statistics)
    task.objective.hybridize(static_alloc=True, static_shape=True)
    curve = fit(task, recipe, folder, contexts, store)
    if store.rank == 0:
        export(task.net, recipe, task.sampler, folder)
        save_curve(curve, folder)
    return task.net


def finished(folder: Path) -> bool:
    """Whether a run has trained to its end. A model alone may be an export from half way."""
    return (folder / CURVE).is_file() and (folder / model_store.MANIFEST).is_file()


def export_run(folder: Path, out: Path) -> None:
    """Export the latest checkpoint of the run in `folder`."""
    recipe, config = read_config(folder)
    task = make_task(recipe, [Path(path) for path in config["data"]], [mx.cpu()])
    checkpoint.load(folder / CHECKPOINT, task.net)
    export(task.net, recipe, task.sampler, out)
