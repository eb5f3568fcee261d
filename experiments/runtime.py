"""The run-time analysis of Hoang et al., section IV-F: the time of one pass through each network.

The weights are random, as they do not change the time.
"""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from experiments import report
from experiments.workspace import Missing, Workspace, explain, options
from mxfacelm.common import command
from mxfacelm.nets import get_model
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import gluon_graph, gpu_contexts
from mxfacelm.runtime.model import Graph
from mxfacelm.training.exporting import export
from mxfacelm.training.recipe import Recipe

NEEDS_GPU = "an NVIDIA GPU that MXNet can drive, and the [gpu] extra"
WARM_UP = 2
"""This many passes at the start are not counted."""
HEADERS = {
    "network": "Network",
    "input": "Input",
    "engine": "Engine",
    "figures": "Figures",
    "ms": "ms",
    "over_mxnet": "Speed over MXNet",
    "over_fan": "Speed over FAN",
}
PUBLISHED = [
    {"network": network, "input": side, "ms": ms, "engine": "GTX 1080 Ti", "figures": "published"}
    for network, times in {
        "Hoang et al.": {"256": 60, "128": 40},
        "3DDFA": {"256": 5, "128": 3},
        "SAT2-CAB-3D, HG2-CAB-3D": {"256": 100, "128": 50},
        "3D-FAN": {"256": 158, "128": 125},
        "Faster R-CNN": {"600×1000": 60},
    }.items()
    for side, ms in times.items()
]

type Times = dict[tuple[str, str, str], float]
"""Milliseconds, by network, input size and engine."""


def median_ms(seconds: Sequence[float]) -> float:
    """Return the median of timed passes in milliseconds, leaving out the warm-up."""
    return 1000 * float(np.median(seconds[WARM_UP:]))


def time_call(call: Callable[[], object], repeats: int = 200) -> float:
    """Return the median time of a call in milliseconds."""
    return median_ms(timeit.repeat(call, repeat=WARM_UP + repeats, number=1))


def time_graph(graph: Graph, shape: tuple[int, int], repeats: int) -> float:
    """Return the milliseconds from one image in memory to the outputs in memory."""
    image = np.random.default_rng(0).integers(0, 256, (1, *shape, 3), np.uint8)
    return time_call(partial(graph, image), repeats)


def initialized(recipe: Recipe, gpus: Sequence[int] = ()) -> Network:
    """Return the recipe's network, hybridized and with random weights."""
    net = get_model(recipe.network, **recipe.options)
    net.initialize(mx.init.Xavier(), gpu_contexts(gpus[:1]) if gpus else mx.cpu())
    # One eager pass fixes the shapes, which Gluon cannot infer for Faster R-CNN's graph.
    gluon_graph(net)(np.zeros((1, *net.input_shape()), np.uint8))
    net.hybridize(static_alloc=True, static_shape=True)
    return net


def exported(net: Network, recipe: Recipe, threads: int) -> Graph:
    """Export the network, and return the graph that inference would run."""
    with tempfile.TemporaryDirectory() as folder:
        export(net, recipe, Path(folder))
        return store.load(folder, threads=threads).graphs["model"]


def engines(recipe: Recipe, space: Workspace, threads: int) -> Iterator[tuple[str, Graph]]:
    """Yield the recipe's network in MXNet and, on a CPU, in our runtime."""
    net = initialized(recipe, space.mxnet_gpus)
    yield "MXNet", gluon_graph(net)
    if not space.mxnet_gpus:
        yield "our runtime" + ", int8" * recipe.quantize, exported(net, recipe, threads)


def time_fan(python: str, device: str, threads: int, repeats: int, sizes: list[int]) -> Times:
    """Time FAN in another interpreter. The result is empty if that one cannot run it."""
    script = Path(__file__).with_name("time_fan.py")
    arguments = [python, "-I", script, device, threads, WARM_UP + repeats, *sizes]
    try:
        done = subprocess.run(list(map(str, arguments)), stdout=subprocess.PIPE, check=True)
    except OSError, subprocess.CalledProcessError:
        print(f"{python} could not run FAN: it is left out", file=sys.stderr)
        return {}
    return {("FAN", side, "PyTorch"): median_ms(s) for side, s in json.loads(done.stdout).items()}


def rows_of(times: Times) -> Iterator[report.Row]:
    """Yield each time, and how many times as fast it is as MXNet and as FAN on the same input."""
    for (network, side, engine), ms in times.items():
        peers = {"over_mxnet": (network, side, "MXNet"), "over_fan": ("FAN", side, "PyTorch")}
        row = {"network": network, "input": side, "engine": engine, "figures": "measured"}
        ratios = {key: f"{times[peer] / ms:.2f}×" for key, peer in peers.items() if peer in times}
        yield row | {"ms": f"{ms:.1f}"} | ratios


def main(argv: Sequence[str] | None = None) -> int:
    parser = options(__doc__)
    parser.add_argument("--fan-python", help="an interpreter that has face-alignment and PyTorch")
    parser.add_argument("--repeats", type=int, default=30, help="timed passes (default: 30)")
    parser.add_argument("--int8", action="store_true", help="export in int8; it takes minutes")
    args = parser.parse_args(argv)
    space, threads = Workspace.of(args), int(os.environ["OMP_NUM_THREADS"])
    if space.scale == "paper" and not space.mxnet_gpus:
        return explain("runtime", space, Missing([NEEDS_GPU]), "times the same networks on the CPU")
    full = space.scale != "smoke"
    networks, sizes = (["paper", "released"], [256, 128]) if full else (["hourglass"], [64])

    times: Times = {}
    for recipe in (Recipe(n, {"size": s}, quantize=args.int8) for s in sizes for n in networks):
        side = recipe.options["size"]
        for engine, graph in engines(recipe, space, threads):
            times[recipe.network, str(side), engine] = time_graph(graph, (side, side), args.repeats)
    if args.fan_python:
        device = f"cuda:{space.mxnet_gpus[0]}" if space.mxnet_gpus else "cpu"
        times |= time_fan(args.fan_python, device, threads, args.repeats, sizes)
    if full:
        detector = gluon_graph(initialized(Recipe("faster-rcnn"), space.mxnet_gpus))
        repeats = args.repeats if space.mxnet_gpus else 3  # a pass takes seconds on a CPU
        times["Faster R-CNN", "600×1000", "MXNet"] = time_graph(detector, (600, 1000), repeats)

    rows = [*rows_of(times), *PUBLISHED]
    machine = (
        f"GPU {space.mxnet_gpus[0]}"
        if space.mxnet_gpus
        else f"{report.processor()} (threads: {threads})"
    )
    page = [
        "# Run time",
        "" if full else "`SCALE=smoke`: **a check of the pipeline, not a result**.",
        f"Median time for one image, with random weights, on {machine}. Rows marked *published* "
        "are Hoang et al.'s figures from their own machine, and were not measured here.",
        report.markdown(rows, HEADERS),
    ]
    if not any(network == "FAN" for network, _, _ in times):
        page.append("FAN was not measured: it needs `--fan-python`, with face-alignment installed.")
    report.publish(space.results / "runtime", page, rows, list(HEADERS))
    return 0


if __name__ == "__main__":
    command.run(main)
