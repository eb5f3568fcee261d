"""300W-LP (Zhu et al.): the first paper's training set, 300-W's faces rendered across yaw."""

from collections.abc import Iterator
from pathlib import Path

from data_prep.reading import (
    find,
    progress,
    read_image,
    read_mat,
    source_photo,
    visible,
    without_depth,
)
from mxfacelm.evaluation.sample import Sample


def read(source: Path) -> Iterator[Sample]:
    """Every render, with `pts_3d` made 0-based. The `_Flip` twins are left to augmentation.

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
        image = read_image(root / f"{name}.jpg")
        yield Sample(f"{name}.jpg", image, without_depth(xy - 1), group=source_photo(name))
