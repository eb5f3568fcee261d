"""Export a training run's latest checkpoint as a model, in ONNX and as Gluon parameters."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mxfacelm.common import command


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("mxfacelm export", description=__doc__)
    parser.add_argument("run", type=Path, help="the run's folder; it need not be finished")
    parser.add_argument("-o", "--out", type=Path, help="the model's folder (default: the run's)")
    args = parser.parse_args(argv)

    from mxfacelm.training.run import export_run

    export_run(args.run, args.out or args.run)
    print(f"exported: {args.out or args.run}")


if __name__ == "__main__":
    command.run(main)
