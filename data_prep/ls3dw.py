"""Reads LS3D-W (Bulat and Tzimiropoulos): Table III's test sets, and AFLW2000-3D relabelled."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torchfile
from numpy.lib.array_utils import byte_bounds

from data_prep.checking import checked
from data_prep.reading import (
    find,
    image_beside,
    numbers,
    parsing,
    progress,
    visible,
    without_depth,
)
from mxfacelm.evaluation.sample import Sample

PARTS = {
    "aflw2000-reannotated": "AFLW2000-3D-Reannotated",
    "menpo-3d": "Menpo-3D",
    "300w-3d": "300W-Testset-3D",
    "300vw-3d-a": "CatA",
    "300vw-3d-b": "CatB",
    "300vw-3d-c": "CatC",
}


def read(source: Path, part: str) -> Iterator[Sample]:
    """Yield the images of one of `PARTS` that have a label file, with points as stored."""
    root = source if source.resolve().name == part else find(source, part)[0]
    for label in progress(visible(root, "**/*.t7"), part):
        image = image_beside(label)
        name = image.relative_to(root)
        points = without_depth(read_t7(label))
        sample = Sample(name.as_posix(), image.read_bytes(), points, group=name.parts[0])
        yield checked(sample, image)


def read_t7(path: Path) -> np.ndarray:
    """Return the 68×2 tensor of a Torch7 file. Lua functions in such files are never run."""
    with parsing(path):
        tensor = torchfile.load(path)
        if not isinstance(tensor, np.ndarray) or tensor.shape != (68, 2):
            raise ValueError("it is not a 68×2 tensor")
        # torchfile trusts the file's strides, which may reach outside the values that it read.
        storage = getattr(tensor.base, "base", tensor)
        (first, last), (low, high) = byte_bounds(tensor), byte_bounds(storage)
        if first < low or last > high:
            raise ValueError("its values are cut short")
        return numbers(tensor, 68, 2)
