"""Where the eye network's crops lie on a face, and when an eye counts as shut or hidden."""

import numpy as np

from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.roi import Roi

EYE_SIDE = 0.28
"""The side of an eye's crop, in sides of the face's. The eye spans about half of it."""
SHUT_EYE = 0.1
"""The aspect ratio under which an eye is shut."""
HIDDEN_EYE = 0.2
"""The mean confidence under which an eye is covered, or hidden by the head."""


def eye_rois(points: np.ndarray, layout: Layout) -> list[Roi]:
    """Return upright ROIs around the right and the left eye of a face's points (K, 3)."""
    face = layout.upright_roi(points)
    centres = layout.five_points(points)[:2, :2].tolist()
    return [Roi(x, y, EYE_SIDE * face.side, face.angle) for x, y in centres]
