"""Reads 300W-LP (Zhu et al.), the first paper's training set of faces rendered at many yaws."""

from collections.abc import Iterator
from pathlib import Path

from data_prep.checking import checked
from data_prep.reading import (
    find,
    progress,
    read_mat,
    source_photo,
    visible,
    without_depth,
)
from mxfacelm.evaluation.sample import Sample


def read(source: Path) -> Iterator[Sample]:
    """Yield every render, with the points of `pts_3d` made 0-based.

    The mirrored copies in the `_Flip` folders are skipped, because training mirrors faces itself.
    The `pt2d` beside each image belongs to the unrotated face, and is not used.
    """
    root = find(source, "landmarks")[0].parent
    names = set()  # from images and from labels, so that a missing one of either is noticed
    for part in ("AFW", "HELEN", "IBUG", "LFPW"):
        names |= {f"{part}/{path.stem}" for path in visible(root / part, "*.jpg")}
        labels = visible(root / "landmarks" / part, "*_pts.mat")
        names |= {f"{part}/{path.stem.removesuffix('_pts')}" for path in labels}
    for name in progress(sorted(names), "300w-lp"):
        (xy,) = read_mat(root / "landmarks" / f"{name}_pts.mat", pts_3d=(68, 2))
        image, points = root / f"{name}.jpg", without_depth(xy - 1)
        sample = Sample(f"{name}.jpg", image.read_bytes(), points, group=source_photo(name))
        yield checked(sample, image)
