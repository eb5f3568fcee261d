"""Crop the largest face of each photo in a folder, as a face recognizer expects it.

Subfolders are kept, so `people/ada/1.jpg` becomes `aligned/ada/1.jpg.png`.
"""

import argparse
import sys
from pathlib import Path

from PIL import Image

import mxfacelm
from mxfacelm.inputs.images import read_image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    if not args.photos.is_dir() or args.out.resolve().is_relative_to(args.photos.resolve()):
        parser.error("give a folder of photos, and a folder outside it for the crops")

    landmarker = mxfacelm.Landmarker(max_faces=1)
    for path in sorted(filter(Path.is_file, args.photos.rglob("*"))):
        try:
            image = read_image(path)  # Decode the photo once for both calls.
        except mxfacelm.Error as error:
            print(error, file=sys.stderr)
            continue
        faces = landmarker.detect(image)
        if not faces:
            print(f"{path}: no face", file=sys.stderr)
            continue
        target = args.out / f"{path.relative_to(args.photos)}.png"
        target.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mxfacelm.align(image, faces, "arcface")[0]).save(target)


if __name__ == "__main__":
    main()
