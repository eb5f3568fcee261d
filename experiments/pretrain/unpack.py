"""Turn the result of `run` into a file of Gluon parameters."""

import argparse
from pathlib import Path

import mxnet as mx
import numpy as np

from mxfacelm import command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    with np.load(args.result) as file:
        values = {k.removeprefix("net."): mx.nd.array(file[k]) for k in file if k.startswith("net.")}
    mx.nd.save(str(args.out), values)


if __name__ == "__main__":
    command.run(main)
