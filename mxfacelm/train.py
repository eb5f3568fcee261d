"""Train a network by a recipe. Run the same command again to resume."""

import argparse
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mxfacelm.common import command


def setting(text: str) -> tuple[str, Any]:
    """Parse `field=value`. The value is JSON, or else a plain word."""
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the command's arguments."""
    from mxfacelm.training.recipes import RECIPES

    parser = argparse.ArgumentParser("mxfacelm train", description=__doc__, suggest_on_error=True)
    add = parser.add_argument
    what = parser.add_mutually_exclusive_group(required=True).add_argument
    what("recipe", nargs="?", choices=RECIPES)
    what("--resume", type=Path, metavar="RUN", help="go on with a run by its own stored config")
    add("--data", type=Path, nargs="+", action="extend", help="record sets from data_prep")
    add("-o", "--out", type=Path, help="the run's folder (default: runs/RECIPE)")
    add("--init", help="a model, or a file of Gluon parameters, to start from")
    add(
        "--set",
        type=setting,
        nargs="+",
        action="extend",
        default=[],
        metavar="FIELD=JSON",
        help="such as seed=1",
    )
    add("--gpus", type=command.gpu_list, default=[], help="such as 0,1 (default: the CPU)")
    add("--engine", choices=["mxnet", "torch"], default="mxnet", help="what computes gradients")
    add("--bfloat16", action="store_true", help="let the torch engine convolve in bfloat16")
    add("--kvstore", choices=["device", "dist_sync"], default="device", help="dist_sync: machines")
    args = parser.parse_args(argv)
    if args.resume and (args.out or args.init or args.set):
        parser.error("--resume takes the run as it is: leave out -o, --init and --set")
    if args.recipe and not args.data:
        parser.error("a recipe needs --data")
    return args


def main(argv: Sequence[str] | None = None) -> None:
    args = parse(argv)
    os.environ.setdefault("OMP_NUM_THREADS", str(os.process_cpu_count()))  # MXNet would use half.
    from mxfacelm.training.config import changed, read_config
    from mxfacelm.training.engines import Hardware
    from mxfacelm.training.preparing import for_fine_tuning
    from mxfacelm.training.recipes import RECIPES
    from mxfacelm.training.records import Records
    from mxfacelm.training.run import train

    hardware = Hardware(args.gpus, args.engine, args.bfloat16, args.kvstore)
    folder = args.resume or args.out or Path("runs") / args.recipe
    if args.resume:
        config = read_config(folder)
        recipe, data, init = config.recipe, args.data or list(map(Path, config.data)), config.init
    else:
        recipe, data, init = RECIPES[args.recipe], args.data, args.init
        if init:
            recipe = for_fine_tuning(recipe, [Records(path) for path in data])
        recipe = changed(recipe, dict(args.set))
    train(recipe, data, folder, hardware, init)
    print(f"trained: {folder}")


if __name__ == "__main__":
    command.run(main)
