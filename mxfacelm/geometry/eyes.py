"""Where the eye network's crops lie on a face."""

import numpy as np

from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.roi import Roi

EYE_SIDE = 0.28
"""The side of an eye's crop, in sides of the face's. The eye spans about half of it."""


def eye_rois(points: np.ndarray, layout: Layout) -> list[Roi]:
    """Return upright ROIs around the right and the left eye of a face's points (K, 3)."""
    face = layout.upright_roi(points)
    centres = layout.five_points(points)[:2, :2].tolist()
    return [Roi(x, y, EYE_SIDE * face.side, face.angle) for x, y in centres]
