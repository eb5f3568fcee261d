"""What the experiments share: their options, their hardware, and their record sets and runs."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from data_prep.datasets import convert
from data_prep.ls3dw import PARTS
from experiments import smoke
from mxfacelm.common.command import gpu_list
from mxfacelm.errors import Error
from mxfacelm.nets.compat import mx
from mxfacelm.training import records
from mxfacelm.training.config import read_config
from mxfacelm.training.engines import Hardware, engine_for
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.run import finished, train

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
"""The runs that the tables share, each with the suffix of its recipe's name."""


def options(description: str | None) -> argparse.ArgumentParser:
    """Return a parser for the options that every experiment has."""
    parser = argparse.ArgumentParser(description=description, suggest_on_error=True)
    add = parser.add_argument
    add("--data", type=Path, default=Path("data"), help="the data sets' folder (default: data)")
    add("--scale", choices=["paper", "cpu", "smoke"], default="paper", help="default: paper")
    add("--gpus", type=gpu_list, default=[], help="such as 0,1 (default: all at the paper's scale)")
    add("--runs", type=Path, default=Path("runs"), help="for runs and pictures (default: runs)")
    add("--results", type=Path, help="for the tables (default: experiments/results/SCALE)")
    return parser


def mxnet_has_cuda() -> bool:
    """Return whether the installed MXNet is the build for GPUs."""
    return mx.runtime.Features().is_enabled("CUDA")


def count_gpus() -> int:
    """Return how many GPUs the installed engines can see."""
    if mxnet_has_cuda():
        return mx.context.num_gpus()
    if not find_spec("torch"):
        return 0
    import torch

    return torch.cuda.device_count()


def hardware_for(gpus: Sequence[int]) -> Hardware:
    """Choose the engine: MXNet if the installed build can drive these GPUs, and else PyTorch."""
    return Hardware(gpus, "torch" if gpus and not mxnet_has_cuda() else engine_for(gpus))


def recipe_of(run: str, scale: str) -> Recipe:
    """Return the recipe of one of `RUNS` at a scale."""
    recipe = RECIPES[("paper" if scale == "paper" else "narrow") + RUNS[run]]
    return smoke.shrunk(recipe) if scale == "smoke" else recipe


@dataclass(frozen=True)
class Workspace:
    """The folders and the hardware of one scale. It converts and trains whatever is not there."""

    scale: str
    data: Path
    runs: Path
    results: Path
    hardware: Hardware

    @classmethod
    def of(cls, args: argparse.Namespace) -> Workspace:
        """Make one from parsed `options`. A smoke check keeps all its files with its runs."""
        runs = args.runs / args.scale
        gpus = args.gpus or (list(range(count_gpus())) if args.scale == "paper" else [])
        if args.scale == "smoke":
            return cls("smoke", runs, runs, args.results or runs / "results", hardware_for(gpus))
        results = args.results or RESULTS / args.scale
        return cls(args.scale, args.data, runs, results, hardware_for(gpus))

    @property
    def mxnet_gpus(self) -> Sequence[int]:
        """The chosen GPUs if MXNet drives them. The torch engine only trains."""
        return self.hardware.gpus if self.hardware.engine == "mxnet" else []

    @property
    def device(self) -> str:
        """Where trained models are scored: on the first chosen GPU, or else on the CPU."""
        return f"gpu:{self.mxnet_gpus[0]}" if self.mxnet_gpus else "cpu"

    def describe_hardware(self) -> str:
        """Return a sentence that names the engine and the devices."""
        gpus = ",".join(map(str, self.hardware.gpus))
        return (
            f"Training uses the {self.hardware.engine} engine on "
            f"{f'GPU {gpus}' if gpus else 'the CPU'}, and scoring uses {self.device}."
        )

    def record_folder(self, name: str) -> Path | None:
        """Return a record set's folder, converting it first if need be. None if it has no data."""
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
        if self.scale == "paper" and not self.hardware.gpus:
            missing.append("an NVIDIA GPU, with its driver and the [gpu] or [torch] extra")
        if folder is None or missing:
            raise Missing(missing)
        return folder

    def run(self, name: str, seed: int = 0) -> Path:
        """Return the folder of one of `RUNS`, after training or resuming it if it is unfinished."""
        folder = self.runs / (f"{name}-seed{seed}" if seed else name)
        if not finished(folder):
            recipe = replace(recipe_of(name, self.scale), seed=seed)
            train(recipe, [self._training_set()], folder, self.hardware)
        return folder


class Missing(Error):
    """An experiment lacks the data or the hardware for the scale that was asked for."""

    def __init__(self, needs: list[str]) -> None:
        super().__init__("missing " + "; and ".join(needs))
        self.needs = needs


def explain(target: str, space: Workspace, missing: Missing, on_cpu: str = "") -> int:
    """Show the committed table in place of one that cannot be made, and say what would run.

    `on_cpu` says what the target does at `SCALE=cpu`. Return the exit status.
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
    """Name the record sets that a run's own config lists."""
    return ", ".join(f"{title} ({count:,} faces)" for title, count in read_config(run).sets)
