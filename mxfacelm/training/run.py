"""A training run: a folder with its config, checkpoint and curve and, at the end, a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mxfacelm.common.files import atomic
from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import Layout
from mxfacelm.nets import get_model
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.training import checkpoint
from mxfacelm.training.config import CONFIG, Config, is_untouched, read_config, write_config
from mxfacelm.training.engines import CPU, Hardware, close_store
from mxfacelm.training.exporting import export, layout_fields
from mxfacelm.training.imagenet import fix_statistics, load_backbone
from mxfacelm.training.initial import start_from
from mxfacelm.training.loop import CHECKPOINT, fit
from mxfacelm.training.preparing import prepare, with_point_count
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.records import Records
from mxfacelm.training.task import Data, Task
from mxfacelm.training.tasks import TASKS

CURVE, CHART = "curve.csv", "curve.png"


def make_task(recipe: Recipe, data: Data, contexts: Sequence[mx.Context]) -> Task:
    """Return the recipe's network under Xavier's initializer, with its loss and its sampler."""
    mx.random.seed(recipe.seed)
    net = get_model(recipe.network, **recipe.options)
    task = TASKS[net.kind].build(net, recipe, data)
    task.objective.initialize(mx.init.Xavier(), list(contexts))
    example = task.sampler(0, np.random.default_rng(0))  # It fixes the shapes of the parameters.
    try:
        task.objective(*(mx.nd.array(array[None], contexts[0], array.dtype) for array in example))
    except mx.MXNetError as error:
        raise Error(f"the network can't run with the options {recipe.options}") from error
    return task


def check_folder(folder: Path, config: Config) -> None:
    """Refuse a folder in which the run would replace anything but its own earlier work."""
    started = (folder / CHECKPOINT).exists()
    if (folder / CONFIG).exists():
        try:
            stored = read_config(folder)
        except Error as error:
            raise Error(f"{error}; choose another folder") from error
        if stored.same_run(config) and started:
            return
        if started or not (stored.same_run(config) or is_untouched(folder)):
            raise Error(
                f"{folder} holds a run with other settings or data: resume it or choose another"
                " folder"
            )
    names = [CHECKPOINT, CURVE, CHART, store.MANIFEST, store.WEIGHTS, "model.onnx"]
    if taken := [name for name in names if (folder / name).exists()]:
        raise Error(f"{folder / taken[0]}: a run would replace this file; choose another folder")


def save_curve(curve: checkpoint.Curve, folder: Path) -> None:
    """Write the curve as a table and as a chart. Ones that are up to date or edited stay."""
    text = "step,loss,validation,seconds\n"
    text += "".join(",".join(f"{value:.7g}" for value in row) + "\n" for row in curve)
    before = (folder / CURVE).read_bytes() if (folder / CURVE).exists() else b""
    if before == text.encode() or not text.encode().startswith(before):
        return
    steps, *columns = np.transpose(curve)[:3]
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    for i, label in enumerate(["training loss", "validation error"]):
        figure.add_subplot(1, 2, i + 1, xlabel="step", ylabel=label).plot(steps, columns[i], ".-")
    with atomic(folder / CHART) as draft:
        figure.savefig(draft)
    with atomic(folder / CURVE) as draft:
        draft.write_bytes(text.encode())


def train(
    recipe: Recipe,
    data: Sequence[Path],
    folder: Path,
    hardware: Hardware = CPU,
    init: str | None = None,
) -> Network:
    """Train the run in `folder`, or go on training it, and export it there as a model.

    `data` are the folders of record sets. `init` names a model or a Gluon parameter file to start
    from.
    """
    contexts, sums = hardware.contexts(), hardware.store()
    sets = [Records(path) for path in data]
    recipe, init = with_point_count(recipe, sets), init and str(store.portable(init))
    if recipe.eyes:
        eyes = str(store.portable(recipe.eyes))
        if store.load(eyes).kind != "eyes":
            raise Error(f"{eyes}: this is not an eye model")
        recipe = replace(recipe, eyes=eyes)
    config = Config(recipe, [(s.title, len(s)) for s in sets], init, [str(s.folder) for s in sets])
    leader, resumed = sums.rank == 0, (folder / CHECKPOINT).exists()
    if leader:
        check_folder(folder, config)
    for records in () if resumed else sets:
        records.require_sound_labels()
    prepared = prepare(recipe, sets, init)
    task = make_task(recipe, prepared, contexts)
    if recipe.pretrained:
        load_backbone(task.net, Path(recipe.pretrained))
    if init and not resumed:
        start = Path(init) if Path(init).is_file() else store.parameter_file(store.find(init))
        start_from(task.net, start, recipe.grow, prepared.nearest)
    if recipe.fixed_statistics:
        task.net.apply(fix_statistics)
    if leader and (not (folder / CONFIG).exists() or is_untouched(folder)):
        write_config(folder, replace(config, layout=layout_fields(prepared.layout)))
    curve = fit(task, recipe, folder, hardware, sums)
    close_store(sums)
    if leader:
        export_run(folder, folder)
        save_curve(curve, folder)
    return task.net


def finished(folder: Path) -> bool:
    """Return whether a run has trained to its end. A model alone may be an export from half way."""
    return (folder / CURVE).is_file() and (folder / store.MANIFEST).is_file()


def _run_of(model: Path) -> str | None:
    """Return the `Config.identity` of the run that a model was exported from, if it tells."""
    with suppress(Error):
        return store.read_card(model).get("run")
    return None


def export_run(folder: Path, out: Path) -> None:
    """Export the latest checkpoint of the run in `folder`. It needs none of the training data."""
    config = read_config(folder)
    if (
        (out / store.MANIFEST).is_file()
        and not out.samefile(folder)
        and _run_of(out) != config.identity()
    ):
        raise Error(f"{out / store.MANIFEST}: not from this run; choose another folder")
    net = get_model(config.recipe.network, **config.recipe.options)
    checkpoint.load_network(folder / CHECKPOINT, net)
    layout = Layout.custom(**config.layout) if config.layout else None
    export(net, config.recipe, out, layout, config.identity())
