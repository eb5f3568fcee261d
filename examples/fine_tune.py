"""Fine-tune `lite` on your own labels, and try the result on a photo. Needs the [cpu] extra.

Each labelled photo has a .pts file beside it, as in 300-W. There may be any number of points.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from PIL import Image

import mxfacelm


def python(*arguments: object) -> None:
    """Run `python -m ...` as you would in a shell, and stop if it fails."""
    print("python -m", *arguments, flush=True)
    if status := subprocess.call([sys.executable, "-m", *map(str, arguments)]):
        raise SystemExit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="a folder of photos and their .pts files")
    parser.add_argument("out", type=Path, help="a folder for the records and the model")
    parser.add_argument("photo", type=Path, help="a photo that is not among the labelled ones")
    parser.add_argument("--mirror", help="your own points' left and right partners, as in 0:1,3:4")
    parser.add_argument("--set", nargs="+", help="changes to the recipe, such as epochs=20")
    args = parser.parse_args()
    records, run = args.out / "records", args.out / "run"

    # The preview is a contact sheet, which shows a wrong origin or order of the points at a glance.
    mirror = ["--mirror", args.mirror] if args.mirror else []
    python("data_prep", "pts", args.labelled, records, "--preview", *mirror)

    changes = ["--set", *args.set] if args.set else []
    python("mxfacelm.train", "lite", "--init", "lite", "--data", records, "-o", run, *changes)

    faces = mxfacelm.Landmarker(run).detect(args.photo)
    Image.fromarray(mxfacelm.draw(args.photo, faces, "2d")).save(args.out / "result.png")
    print(f"{args.out / 'result.png'}: {faces}")


if __name__ == "__main__":
    main()
