"""Train a network by a recipe. Run the same command again to resume."""

import argparse
import json
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from mxfacelm.common import command
from mxfacelm.training.recipes import RECIPES, Recipe


def setting(text: str) -> tuple[str, Any]:
    """`field=JSON`, for one field of a recipe."""
    name, value = text.split("=", 1)
    if name not in [field.name for field in fields(Recipe) if field.name != "augmentation"]:
        raise argparse.ArgumentTypeError(f"a recipe has no setting {name!r}")
    return name, json.loads(value)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("mxfacelm train", description=__doc__)
    add = parser.add_argument
    what = parser.add_mutually_exclusive_group(required=True).add_argument
    what("recipe", nargs="?", choices=RECIPES)
    what("--resume", type=Path, metavar="RUN", help="go on with a run by its own stored config")
    add("--data", type=Path, nargs="+", help="record sets from data_prep")
    add("-o", "--out", type=Path, help="the run's folder (default: runs/RECIPE)")
    add("--gpus", type=command.gpu_list, default=[], help="such as 0,1 (default: the CPU)")
    add("--kvstore", choices=["device", "dist_sync"], default="device", help="dist_sync: machines")
    add("--init", help="a model, or a file of Gluon parameters, to start from")
    add("--set", type=setting, nargs="+", default=[], metavar="FIELD=JSON", help="such as seed=1")
    args = parser.parse_args(argv)
    if args.resume and (args.out or args.init or args.set):
        parser.error("--resume takes the run as it is: leave out -o, --init and --set")
    if args.recipe and not args.data:
        parser.error("a recipe needs --data")

    os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count()))  # MXNet would use half
    from mxfacelm.training.run import read_config, train

    folder = args.resume or args.out or Path("runs") / args.recipe
    if args.resume:
        recipe, config = read_config(folder)
        data, init = args.data or [Path(path) for path in config["data"]], config["init"]
    else:
        recipe, data, init = replace(RECIPES[args.recipe], **dict(args.set)), args.data, args.init
    train(recipe, data, folder, args.gpus, args.kvstore, init)
    print(f"trained: {folder}")


if __name__ == "__main__":
    command.run(main)
