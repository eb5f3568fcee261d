"""Sun, Wang and Tang's LFW and web faces: a box and five points each, for the cascade."""

from collections.abc import Iterator
from pathlib import Path

from data_prep.reading import (
    find,
    numbers,
    parsing,
    progress,
    read_image,
    read_lines,
    without_depth,
)
from mxfacelm.evaluation.sample import Sample


def read(source: Path, split: str) -> Iterator[Sample]:
    """The faces of "train" or "test": rows of a path, left right top bottom, and five x y."""
    listing = find(source, f"{split}ImageList.txt")[0]
    for where, line in progress(read_lines(listing), f"lfw_net-{split}"):
        name, *fields = line.replace("\\", "/").rsplit(maxsplit=14)
        with parsing(where):
            values = numbers(fields, 14)
        points, box = without_depth(values[4:].reshape(5, 2)), values[None, [0, 2, 1, 3]]
        yield Sample(name, read_image(listing.parent / name), points, box, group=name)
