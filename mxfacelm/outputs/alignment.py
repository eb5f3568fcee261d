"""`mxfacelm.align`: aligned crops of the faces in any image."""

from numbers import Integral

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.faces import Faces, checked_faces
from mxfacelm.geometry.alignment import CONVENTIONS
from mxfacelm.inputs.images import ImageSource, read_image

MAX_SIZE = 4096
"""The largest side of a crop, in pixels. Such a crop takes 50 MB."""


def align(
    image: ImageSource,
    faces: Faces,
    convention: str = "arcface",
    size: int | None = None,
    *,
    bgr: bool = False,
) -> np.ndarray:
    """Return an upright crop of each face, as RGB uint8 (N, size, size, 3).

    Args:
        image: the picture that the faces were found in, in any form that `detect` takes.
        faces: the faces to crop. They are aligned by their `five_points`.
        convention: `arcface` for face recognizers, or `ffhq` for generators and restorers.
        size: the crops' side in pixels; by default 112 for `arcface` and 1024 for `ffhq`.
        bgr: whether an array is in OpenCV's channel order. The crops are RGB either way.
    """
    if not isinstance(convention, str) or convention not in CONVENTIONS:
        raise Error(f"the convention is one of {', '.join(CONVENTIONS)}, not {convention!r}")
    rule = CONVENTIONS[convention]
    size = rule.size if size is None else size
    if isinstance(size, bool) or not isinstance(size, Integral) or not 1 <= size <= MAX_SIZE:
        raise Error(f"a crop's size is a whole number from 1 to {MAX_SIZE}, not {size!r}")
    size, five_points = int(size), checked_faces(faces).five_points.astype(float)
    if not (np.isfinite(five_points).all() and np.ptp(five_points, 1).any(1).all()):
        raise Error("a face cannot be aligned without the places of its eyes, nose and mouth")
    picture = read_image(image, bgr)
    crops = np.empty((len(faces), size, size, 3), np.uint8)
    for i, points in enumerate(five_points):
        crops[i] = rule.resample(picture, rule.roi(points, size), size)
    return crops
