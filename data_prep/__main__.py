"""Convert a data set, or your own labelled faces, to a record set for training and evaluation."""

import argparse
from pathlib import Path

from mxfacelm.common.command import run


def _parser(names: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m data_prep", None, __doc__, suggest_on_error=True)
    add = parser.add_argument
    add("dataset", choices=names, metavar="DATASET", help=", ".join(names))
    add("source", type=Path, help="the data set's folder, or one label file")
    add("out_dir", type=Path, help="the record set's folder")
    add("--preview", action="store_true", help="also draw a contact sheet, OUT_DIR.preview.png")
    add("--videos", nargs="+", metavar="ID", help="convert only these videos of 300vw")
    add = parser.add_argument_group("your own labels").add_argument
    add("--images", type=Path, metavar="DIR", help="the images' folder, if it is not in the source")
    add("--mirror", metavar="PAIRS", help="left and right partners, as in 0:1,3:4; or none")
    add("--points", type=int, metavar="K", help="keep only the faces that have K points")
    add("--origin", type=float, choices=(0, 0.5, 1), help="the x of the first pixel's centre")
    add("--exif", choices=("upright", "stored"), help="how photos that EXIF turns were labelled")
    return parser


def main(argv: list[str] | None = None) -> None:
    # These are imported here, so that `run` can explain a missing MXNet.
    from data_prep import datasets, mirror, preview
    from mxfacelm.training.records import Records

    args = vars(_parser([*datasets.FORMATS, *datasets.DATASETS]).parse_args(argv))
    dataset, source, folder = args.pop("dataset"), args.pop("source"), args.pop("out_dir")
    sheet = Path(f"{folder.resolve()}.preview.png") if args.pop("preview") else None
    if sheet:
        preview.require_replaceable(sheet)
    resolved = folder.resolve()  # The folder may be the working directory, which gets replaced.
    count = datasets.convert(dataset, source, folder, datasets.Options(**args))
    print(f"{folder}: {count} samples")
    records = Records(resolved)
    if records.mirror:
        print(f"{len(records.mirror)} points, with mirror pairs {mirror.as_pairs(records.mirror)}")
    if sheet:
        preview.write_preview(records, sheet)
        print(f"{sheet}: check that the points lie where they should")


if __name__ == "__main__":
    run(main)
