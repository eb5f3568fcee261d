"""Makes one of the paper's tables: it converts the data, trains, measures and reports."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_prep.reading import parsing
from experiments import figures, report
from experiments.cost import cost_of
from experiments.report import Result
from experiments.workspace import (
    SOURCES,
    Missing,
    Workspace,
    explain,
    options,
    recipe_of,
    trained_on,
)
from mxfacelm.errors import Error
from mxfacelm.evaluation.metrics import nme
from mxfacelm.evaluation.protocols import crop_errors
from mxfacelm.runtime import store
from mxfacelm.training.records import Records
from mxfacelm.vision.locators import make_locator

SCALE_NOTES = {
    "paper": "the paper's network, training set and schedule.",
    "cpu": "**not the paper's protocol**. The network is narrowed, its schedule is short, and it "
    "is trained on the data that its row names. Compare measured rows with each other.",
    "smoke": "**a check of the pipeline, not a result**. Every data set here is made up from the "
    "bundled photos, and the networks take only a few steps.",
}

COST_HEADERS = {
    "method": "Method",
    "scale": "Scale",
    "parameters": "Parameters",
    "multiply_adds": "Multiply-adds, in millions",
}

type Models = dict[str, tuple[list[Path], str]]
"""For each method, its model folders, one for each seed, and what they were trained on."""


@dataclass(frozen=True)
class Table:
    """One table of the paper."""

    name: str
    title: str
    test_sets: Sequence[str]
    methods: dict[str, str]
    """The name of each row that we train, and the run behind it."""
    ranking: Sequence[tuple[str, str]] = ()
    """Pairs of methods of which the paper finds the first better."""
    bundled: dict[str, str] = field(default_factory=dict)
    """Bundled models that get a row too, and what they were trained on."""
    note: str = ""
    draw_faces: bool = False
    """Whether to draw Figs. 1 and 4 with the first method, on the first test set."""
    show_costs: bool = False
    """Whether to list each method's parameters and multiply-adds."""


def saved_errors(path: Path, samples: Records) -> np.ndarray | None:
    """Return each image's NME (N,) for another tool's saved `names` and `points`.

    The result is None if the file covers none of these images.
    """
    with parsing(path), np.load(path, allow_pickle=False) as file:
        saved = dict(zip(file["names"].astype(str), file["points"], strict=True))
        saved = {name: points for name, points in saved.items() if np.isfinite(points[:, :2]).all()}
        absent = [name for name in samples.names if name not in saved]
        if len(absent) == len(samples):
            return None
        if absent:
            raise Error(f"{path}: has no points for {len(absent)} images, such as {absent[0]}")
        return np.array([nme(saved[sample.name], sample.points) for sample in samples])


def yaws(space: Workspace, test_set: str, names: list[str]) -> np.ndarray:
    """Return each image's yaw, or NaN. The reannotated labels borrow the original ones' pose."""
    folder = space.record_folder("aflw2000") if test_set.startswith("aflw2000") else None
    known = {sample.name: sample.pose[0] for sample in Records(folder)} if folder else {}
    return np.array([known.get(name, np.nan) for name in names], np.float32)


def measure(space: Workspace, test_set: str, models: Models, others: list[Path]) -> list[Result]:
    """Score the models, and other tools' saved predictions, on a test set if it is there."""
    folder = space.record_folder(test_set)
    if folder is None:
        return []
    samples = Records(folder)
    yaw, results = yaws(space, test_set, samples.names), []
    for path in others:
        if (errors := saved_errors(path, samples)) is not None:
            results.append(
                Result(path.stem, "(saved predictions)", samples.names, errors[None], yaw)
            )
    for method, (folders, data) in models.items():
        by_seed = []
        for model in folders:
            each = tqdm(samples, f"{model.name} on {test_set}", disable=None, leave=False)
            by_seed.append(crop_errors(make_locator(store.load(model, space.device)), each).mean(1))
        results.append(Result(method, data, samples.names, np.array(by_seed), yaw))
    return results


def cost_rows(table: Table, scale: str) -> Iterator[report.Row]:
    """Yield the cost of each method's whole network, at this scale and at the paper's."""
    for each in dict.fromkeys([scale, "paper"]):
        for method, run in table.methods.items():
            cost = cost_of(recipe_of(run, each))
            yield {
                "method": method,
                "scale": each,
                "parameters": f"{cost.parameters:,}",
                "multiply_adds": f"{cost.multiply_adds / 1e6:,.1f}",
            }


def write(table: Table, space: Workspace, results: dict[str, list[Result]]) -> None:
    """Print the table, and write it with its per-image errors and their cumulative curves."""
    stem = space.results / table.name
    page = [f"# {table.title}", f"`SCALE={space.scale}`: {SCALE_NOTES[space.scale]}"]
    every: list[report.Row] = []
    for test_set, found in results.items():
        by_name = {result.method: result for result in found}
        rows = [report.measured_row(result) for result in found]
        rows = rows or [{"method": name, "figures": "not measured"} for name in table.methods]
        rows += report.published_rows(table.name, test_set)
        every += [row | {"test_set": test_set} for row in rows]
        page += [f"## {report.TEST_SETS[test_set]}", report.markdown(rows, report.HEADERS)]
        if found:
            page.append("\n".join(report.verdict(by_name[a], by_name[b]) for a, b in table.ranking))
        else:
            page.append(f"To measure this, unpack the data set as `DATA/{SOURCES[test_set]}`.")
    if measured := {test_set: found for test_set, found in results.items() if found}:
        report.save_errors(stem.with_suffix(".h5"), measured)
        figures.error_curves(measured, stem.with_suffix(".png"))
        page.append(f"![Cumulative error curves]({table.name}.png)")
    if table.show_costs:
        costs = report.markdown(list(cost_rows(table, space.scale)), COST_HEADERS)
        page += ["## The cost of the whole network with each block, for one image", costs]
    page += ["## Notes", report.LEGEND, table.note]
    report.publish(stem, page, every, ["test_set", *report.HEADERS])


def main(table: Table, argv: Sequence[str] | None = None) -> int:
    """Run the command of a table's script, and return its exit status."""
    parser = options(table.title)
    parser.add_argument(
        "--predictions", type=Path, nargs="+", default=[], metavar="TOOL.npz",
        help="other tools' `names` (N,) and `points` (N, 68, 2), to be scored as rows",
    )  # fmt: skip
    parser.add_argument("--seeds", type=int, default=1, help="runs for each row (default: 1)")
    args = parser.parse_args(argv)
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    space = Workspace.of(args)
    print(space.describe_hardware(), file=sys.stderr)
    try:
        runs = {
            method: [space.run(name, seed) for seed in range(args.seeds)]
            for method, name in table.methods.items()
        }
    except Missing as missing:
        own = f"HDF5 files of labelled faces in {space.data / SOURCES['corpus']}"
        return explain(
            table.name, space, missing, f"trains narrow networks on 300W-LP, or on {own}"
        )
    models = {method: (folders, trained_on(folders[0])) for method, folders in runs.items()}
    for name, data in table.bundled.items():
        models[f"bundled {name}"] = [store.find(name)], data
    results = {name: measure(space, name, models, args.predictions) for name in table.test_sets}
    write(table, space, results)
    if table.draw_faces and (folder := space.record_folder(table.test_sets[0])):
        method, (run, *_) = next(iter(runs.items()))
        (errors,) = (r.by_seed[0] for r in results[table.test_sets[0]] if r.method == method)
        model, samples = store.load(run, space.device), Records(folder)
        figures.score_maps(model, samples[0], space.runs / "figure1.png")
        figures.best_and_worst(model, samples, errors, space.runs / "figure4.png")
        print(f"Figs. 1 and 4 show data-set faces, so they are kept apart, in {space.runs}")
    return 0
