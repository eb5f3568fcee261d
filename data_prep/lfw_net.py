"""Reads Sun, Wang and Tang's LFW and web faces, which have a box and five points each."""

from collections.abc import Iterator
from pathlib import Path

from data_prep.checking import checked
from data_prep.reading import (
    decimals,
    find,
    parsing,
    progress,
    read_lines,
    without_depth,
)
from mxfacelm.evaluation.sample import Sample


def read(source: Path, split: str) -> Iterator[Sample]:
    """Yield the faces of "train" or "test".

    Each line has a path, the left, right, top and bottom of the box, and five pairs of x and y.
    """
    listing = find(source, f"{split}ImageList.txt")[0]
    for where, line in progress(read_lines(listing), f"lfw_net-{split}"):
        name, *fields = line.replace("\\", "/").rsplit(maxsplit=14)
        with parsing(where):
            values = decimals(fields, 14)
        points, box = without_depth(values[4:].reshape(5, 2)), values[None, [0, 2, 1, 3]]
        image = listing.parent / name
        yield checked(Sample(name, image.read_bytes(), points, box, group=name), image)
