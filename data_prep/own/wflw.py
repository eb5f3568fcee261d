"""Reads WFLW (Wu et al.), which has 98 points for each face."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from data_prep.own.face import Face
from data_prep.own.images import ImageFolder
from data_prep.reading import decimals, find, parsing, read_lines
from mxfacelm.evaluation.sample import Sample

NUMBERS = 2 * 98 + 4 + 6
"""Each line has the points, a box as x0, y0, x1, y1, six attributes, and then the image's path."""


def read(source: Path, images: ImageFolder, split: str) -> Iterator[Face]:
    """Yield the faces of "train" or "test", or of the list that `source` is."""
    listing = source
    if not source.is_file():
        listing = find(source, f"**/list_98pt_rect_attr_{split}.txt")[0]
    above = [images.root, *listing.resolve().parents[:3]]
    seen: Counter[Path] = Counter()
    for where, line in read_lines(listing):
        *fields, name = line.split(maxsplit=NUMBERS)
        with parsing(where):
            values = decimals(fields, NUMBERS)
        image = images.named(name, where, *(folder / "WFLW_images" for folder in above))
        seen[image] += 1
        xy, box = values[:196].reshape(98, 2), values[None, 196:200]
        yield Face(Sample(f"{name}#{seen[image]}", b"", boxes=box, points_2d=xy), image, where)
