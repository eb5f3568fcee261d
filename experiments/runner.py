"""Makes one of the paper's tables: converts, trains, measures and reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_prep.reading import parsing
from experiments import figures, report
from experiments.report import Result
from experiments.workspace import SOURCES, Missing, Workspace, explain, options, trained_on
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


@dataclass(frozen=True)
class Table:
    """One table of the paper."""

    name: str
    title: str
    test_sets: Sequence[str]
    methods: dict[str, str]
    """Each of our rows' names, and the run behind it."""
    ranking: Sequence[tuple[str, str]] = ()
    """Pairs of methods of which the paper finds the first better."""
    bundled: dict[str, str] = field(default_factory=dict)
    """Bundled models that get a row too, and what they were trained on."""
    note: str = ""
    draw_faces: bool = False
    """Whether to draw Figs. 1 and 4 with the first method, on the first test set."""


def saved_errors(path: Path, samples: Records) -> np.ndarray | None:
    """Each image's NME for another tool's `names` and `points`; None if it has none of them."""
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
    """Each image's yaw, or NaN. The reannotated labels have no pose, and borrow the original's."""
    folder = space.record_folder("aflw2000") if test_set.startswith("aflw2000") else None
    known = {sample.name: sample.pose[0] for sample in Records(folder)} if folder else {}
    return np.array([known.get(name, np.nan) for name in names], np.float32)


def measure(
    space: Workspace, test_set: str, models: dict[str, tuple[Path, str]], others: list[Path]
) -> list[Result]:
    """One test set's results for models (a folder and its training data) and saved predictions."""
    folder = space.record_folder(test_set)
    if folder is None:
        return []
    samples = Records(folder)
    yaw, results = yaws(space, test_set, samples.names), []
    for path in others:
        if (errors := saved_errors(path, samples)) is not None:
            results.append(Result(path.stem, "(saved predictions)", samples.names, errors, yaw))
    for method, (model, data) in models.items():
        each = tqdm(samples, f"{method} on {test_set}", disable=None, leave=False)
        errors = crop_errors(make_locator(store.load(model, space.device)), each).mean(1)
        results.append(Result(method, data, samples.names, errors, yaw))
    return results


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
    page += ["## Notes", report.LEGEND, table.note]
    report.publish(stem, page, every, ["test_set", *report.HEADERS])


def main(table: Table, argv: Sequence[str] | None = None) -> int:
    """The command of a table's script."""
    parser = options(table.title)
    parser.add_argument(
        "--predictions", type=Path, nargs="+", default=[], metavar="TOOL.npz",
        help="other tools' `names` (N,) and `points` (N, 68, 2), to be scored as rows",
    )  # fmt: skip
    args = parser.parse_args(argv)
    space = Workspace.of(args)
    try:
        runs = {method: space.run(name) for method, name in table.methods.items()}
    except Missing as missing:
        own = f"HDF5 files of labelled faces in {space.data / SOURCES['corpus']}"
        return explain(
            table.name, space, missing, f"trains narrow networks on 300W-LP, or on {own}"
        )
    models = {method: (run, trained_on(run)) for method, run in runs.items()}
    for name, data in table.bundled.items():
        models[f"bundled {name}"] = store.find(name), data
    results = {name: measure(space, name, models, args.predictions) for name in table.test_sets}
    write(table, space, results)
    if table.draw_faces and (folder := space.record_folder(table.test_sets[0])):
        method, run = next(iter(runs.items()))
        (errors,) = (r.errors for r in results[table.test_sets[0]] if r.method == method)
        model, samples = store.load(run, space.device), Records(folder)
        figures.score_maps(model, samples[0], space.runs / "figure1.png")
        figures.best_and_worst(model, samples, errors, space.runs / "figure4.png")
        print(f"Figs. 1 and 4 show data-set faces, so they are kept apart, in {space.runs}")
    return 0
