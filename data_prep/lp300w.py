"""Reads 300W-LP (Zhu et al.), the first paper's training set of faces rendered at many yaws."""

import os
from collections.abc import Iterator
from pathlib import Path

from data_prep.checking import checked
from data_prep.reading import (
    find,
    progress,
    read_mat,
    sorted_on_disk,
    source_photo,
    without_depth,
)
from mxfacelm.evaluation.sample import Sample


def read(source: Path) -> Iterator[Sample]:
    """Yield every render, with the points of `pts_3d` made 0-based.

    The mirrored copies in the `_Flip` folders are skipped, because training mirrors faces itself.
    The `pt2d` beside each image belongs to the unrotated face, and is not used.
    """
    root = find(source, "landmarks")[0].parent
    for name in progress(sorted_on_disk(_renders(root)), "300w-lp"):
        (xy,) = read_mat(root / "landmarks" / f"{name}_pts.mat", pts_3d=(68, 2))
        image, points = root / f"{name}.jpg", without_depth(xy - 1)
        sample = Sample(f"{name}.jpg", image.read_bytes(), points, group=source_photo(name))
        yield checked(sample, image)


def _renders(root: Path) -> Iterator[str]:
    """Yield "<part>/<name>" for each image and each label, so that a lack of either is noticed."""
    for part in ("AFW", "HELEN", "IBUG", "LFPW"):
        for folder, ending in (root / part, ".jpg"), (root / "landmarks" / part, "_pts.mat"):
            if folder.is_dir():
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.name.endswith(ending) and not entry.name.startswith("."):
                            yield f"{part}/{entry.name.removesuffix(ending)}"
