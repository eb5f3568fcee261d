"""Finding the faces of one photo, which is brightened if dark and decoded no larger than needed."""

from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import box_sizes
from mxfacelm.inputs.exposure import brightened, gains
from mxfacelm.inputs.images import read_image
from mxfacelm.vision.finder import Finder

if TYPE_CHECKING:
    from mxfacelm.inputs.jpeg import LargeJpeg, Reduced

SMALLEST_REDUCED_FACE = 16
"""The pixels that the smallest face keeps, at least, when a JPEG is reduced for the search."""
SHARP_FACE = 100
"""The face size in pixels above which a higher resolution barely improves the points."""


@dataclass(frozen=True)
class PhotoSearch:
    """A finder at work on photos. It keeps no state between calls."""

    finder: Finder
    crop_size: int
    """The side of the landmark network's input, in pixels."""

    def find(self, photo: np.ndarray | LargeJpeg) -> Faces:
        """Return the faces of an RGB array or of a large JPEG."""
        if not isinstance(photo, np.ndarray):
            smallest = self.finder.smallest_face(photo.shape)
            if reduced := photo.reduced(at_most=smallest / SMALLEST_REDUCED_FACE):
                return self._find_reduced(photo, reduced, smallest)
        return _at_any_gain(self.finder, read_image(photo))[0]

    def in_boxes(self, photo: np.ndarray | LargeJpeg, boxes: np.ndarray) -> Faces:
        """Return one face for each of the user's boxes (N, 4), in their order."""
        image = read_image(photo)
        return self.finder.in_boxes(brightened(image, next(gains(image))), boxes)

    def _find_reduced(self, photo: LargeJpeg, reduced: Reduced, smallest: float) -> Faces:
        """Search the reduced photo, and locate its small faces again in the whole one."""
        finder = copy(self.finder)
        finder.min_face = smallest / reduced.factor
        found, gain = _at_any_gain(finder, reduced.image)
        faces = _enlarged(found, reduced)
        small = box_sizes(found.boxes) < max(SHARP_FACE, self.crop_size)
        if small.any():
            rois = [finder.layout.upright_roi(points) for points in faces.points[small]]
            sharp = finder.locator(brightened(photo.image, gain), rois)
            for name in "points", "points_2d", "pupils", "confidence":
                getattr(faces, name)[small] = getattr(sharp, name)
        return faces


def _at_any_gain(finder: Finder, image: np.ndarray) -> tuple[Faces, float]:
    """Return the faces at the first gain that gives any, and that gain."""
    for gain in gains(image):
        if faces := finder.find(brightened(image, gain)):
            break
    return faces, gain


def _enlarged(faces: Faces, reduced: Reduced) -> Faces:
    """Return the faces of a reduced photo in the pixels of the whole one."""
    points, flat, pupils = (
        each * reduced.factor for each in (faces.points, faces.points_2d, faces.pupils)
    )
    for each in points, flat, pupils:
        each[..., :2] += reduced.origin
    return replace(faces, points=points, points_2d=flat, pupils=pupils)
