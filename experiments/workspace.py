"""What the experiments share: their options, and record sets and runs made on first use."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from data_prep.datasets import convert
from data_prep.ls3dw import PARTS
from experiments import smoke
from mxfacelm.common.command import gpu_list
from mxfacelm.errors import Error
from mxfacelm.nets.compat import mx
from mxfacelm.training import records
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.run import finished, read_config, train

RESULTS = Path(__file__).with_name("results")

SOURCES = {
    "300w-lp": "300W_LP",
    "aflw2000": "AFLW2000",
    **dict.fromkeys(PARTS, "LS3D-W"),
    "300vw": "300VW",
    "corpus": "corpus",
}
"""For each record set, the folder of DATA that it is converted from."""

RUNS = {"residual-dense": "", "residual": "-residual", "binarized": "-binarized", "l2": "-l2"}
"""The runs that the tables share, and the ends of their recipes' names."""

NEEDS_GPU = "a GPU that MXNet can use: an NVIDIA card, and the [gpu] extra"


def options(description: str | None) -> argparse.ArgumentParser:
    """A parser for the options of every experiment."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", type=Path, default=Path("data"), help="the data sets' folder (default: data)")
    add("--scale", choices=["paper", "cpu", "smoke"], default="paper", help="default: paper")
    add("--gpus", type=gpu_list, default=[], help="such as 0,1 (default: all at the paper's scale)")
    add("--runs", type=Path, default=Path("runs"), help="for runs and pictures (default: runs)")
    add("--results", type=Path, help="for the tables (default: experiments/results/SCALE)")
    return parser


@dataclass(frozen=True)
class Workspace:
    """The folders and devices of one scale."""

    scale: str
    data: Path
    runs: Path
    results: Path
    gpus: Sequence[int]

    @classmethod
    def of(cls, args: argparse.Namespace) -> Workspace:
        """From parsed `options`. A smoke check keeps its data and its tables with its runs."""
        runs = args.runs / args.scale
        if args.scale == "smoke":
            return cls("smoke", runs, runs, args.results or runs / "results", args.gpus)
        gpus = args.gpus or (range(mx.context.num_gpus()) if args.scale == "paper" else [])
        return cls(args.scale, args.data, runs, args.results or RESULTS / args.scale, gpus)

    @property
    def device(self) -> str:
        return "gpu" if self.gpus else "cpu"

    def record_folder(self, name: str) -> Path | None:
        """A record set's folder, converted if need be; None if its data set is not there."""
        folder, source = self.data / "records" / name, self.data / SOURCES[name]
        if (folder / records.MANIFEST).is_file():
            return folder
        if self.scale == "smoke":
            records.write_records(smoke.samples(), folder, "bundled photos")
        elif any(source.glob(f"**/{PARTS[name]}" if name in PARTS else "*")):
            convert("hdf5" if name == "corpus" else name, source, folder)
        else:
            return None
        return folder

    def _training_set(self) -> Path:
        own = self.record_folder("corpus") if self.scale != "paper" else None
        folder = own or self.record_folder("300w-lp")
        missing = []
        if folder is None:
            missing.append(
                "300W-LP: get it from the page of Zhu et al.'s 3DDFA project, and unpack it as "
                f"{self.data / SOURCES['300w-lp']}"
            )
        if self.scale == "paper" and not self.gpus:
            missing.append(NEEDS_GPU)
        if folder is None or missing:
            raise Missing(missing)
        return folder

    def run(self, name: str) -> Path:
        """The folder of one of `RUNS`, trained or resumed if it is not finished."""
        folder = self.runs / name
        if not finished(folder):
            recipe = RECIPES[("paper" if self.scale == "paper" else "narrow") + RUNS[name]]
            recipe = smoke.shrunk(recipe) if self.scale == "smoke" else recipe
            train(recipe, [self._training_set()], folder, self.gpus)
        return folder


class Missing(Error):
    """An experiment cannot run at the scale that was asked for."""

    def __init__(self, needs: list[str]) -> None:
        super().__init__("missing " + "; and ".join(needs))
        self.needs = needs


def explain(target: str, space: Workspace, missing: Missing, on_cpu: str = "") -> int:
    """Show the committed table in place of one that cannot be made, and say what would run.

    `on_cpu` says what the target does at `SCALE=cpu`. Returns the exit status.
    """
    committed = (RESULTS / scale / f"{target}.md" for scale in (space.scale, "cpu"))
    if path := next(filter(Path.is_file, committed), None):
        print(f"NOT RUN HERE. This is the committed {path}:\n", path.read_text("utf-8"), sep="\n")
        sys.stdout.flush()
    lines = [
        f"{target} at SCALE={space.scale} needs:",
        *(f"  - {need}" for need in missing.needs),
        "Instead:",
        f"  make {target} SCALE=smoke   checks the pipeline, with no data",
    ]
    if on_cpu:
        lines.append(f"  make {target} SCALE=cpu     {on_cpu}")
    print("\n".join(lines), file=sys.stderr)
    return 1


def trained_on(run: Path) -> str:
    """The record sets in a run's own config."""
    return ", ".join(f"{title} ({count:,} faces)" for title, count in read_config(run)[1]["sets"])
