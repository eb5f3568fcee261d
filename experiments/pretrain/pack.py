"""Write what `run` needs without MXNet: the graphs, their first values, and the training split."""

import argparse
import json
from pathlib import Path

import mxnet as mx
import numpy as np

from mxfacelm import command
from mxfacelm.training.data import split
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.records import Records
from mxfacelm.training.run import make_task


def pack_graph(name: str, data: list[Path], out: Path) -> None:
    task = make_task(RECIPES[name], data, [mx.cpu()])
    arrays = len(task.sampler(0, np.random.default_rng(0)))
    loss = task.objective(*(mx.sym.var(f"input{i}") for i in range(arrays)))
    parameters = task.objective._collect_params_with_prefix()
    header = {
        "nodes": json.loads(loss.tojson())["nodes"],
        "kind": task.net.kind,
        "size": task.net.size,
        "paths": {p.name: path for path, p in parameters.items()},
        "learned": [p.name for p in parameters.values() if p.grad_req != "null"],
    }
    (out / f"{name}.json").write_text(json.dumps(header))
    np.savez(out / f"{name}.npz", **{p.name: p.data().asnumpy() for p in parameters.values()})


def pack_samples(data: list[Path], held_out: float, out: Path) -> None:
    samples, _ = split([sample for folder in data for sample in Records(folder)], held_out)
    np.savez(
        out / "samples.npz",
        names=[s.name for s in samples],
        ends=np.cumsum([(len(s.image), len(s.points), len(s.boxes)) for s in samples], 0),
        images=np.frombuffer(b"".join(s.image for s in samples), np.uint8),
        points=np.concatenate([s.points for s in samples]),
        boxes=np.concatenate([s.boxes for s in samples]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+", choices=RECIPES)
    parser.add_argument("--data", type=Path, nargs="+", required=True)
    parser.add_argument("-o", "--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.recipes:
        pack_graph(name, args.data, args.out)
    pack_samples(args.data, max(RECIPES[name].validation for name in args.recipes), args.out)


if __name__ == "__main__":
    command.run(main)
