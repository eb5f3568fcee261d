"""Convert a data set to indexed RecordIO."""

import argparse
from pathlib import Path

from mxfacelm.common.command import run


def main(argv: list[str] | None = None) -> None:
    from data_prep.datasets import DATASETS, convert  # here, so that `run` names a missing MXNet

    parser = argparse.ArgumentParser(prog="python -m data_prep", description=__doc__)
    parser.add_argument("dataset", choices=DATASETS, metavar="DATASET", help=", ".join(DATASETS))
    parser.add_argument("source", type=Path, help="the data set's folder, or one HDF5 file")
    parser.add_argument("out_dir", type=Path, help="the record set's folder")
    args = parser.parse_args(argv)
    print(f"{args.out_dir}: {convert(args.dataset, args.source, args.out_dir)} samples")


if __name__ == "__main__":
    run(main)
