"""Landmarks drawn over a picture, anti-aliased and at sub-pixel positions."""

import math
from typing import Literal

import cv2
import numpy as np

from mxfacelm.errors import Error
from mxfacelm.faces import Faces, checked_faces
from mxfacelm.inputs.images import ImageSource, read_image

type PointSet = Literal["2d", "3d"]
type Colour = tuple[int, int, int]

_FACE_COLOURS = [(0, 229, 255), (255, 214, 0), (118, 255, 3), (255, 110, 199), (255, 145, 0)]
_WHITE, _BLACK, _RED, _GREEN = (255, 255, 255), (0, 0, 0), (255, 64, 64), (0, 255, 0)
_SHIFT = 4  # OpenCV takes coordinates in sixteenths of a pixel.
_ANGLES = np.arange(12) * np.pi / 6
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]  # OpenCV's own small circles are diamonds.

_SMALLEST_DOTTED_FACE = 70
"""In pixels. On a smaller face, dots would hide the lines."""
_SHUT_EYE = 0.1
"""The aspect ratio under which the lids cover the pupil."""
_FARTHEST_POINT = 1e6
"""In pixels from the origin. OpenCV's integer coordinates overflow not far beyond."""


def draw(
    image: ImageSource,
    faces: Faces,
    points: PointSet = "3d",
    *,
    ids: bool = False,
    bgr: bool = False,
) -> np.ndarray:
    """Return a new RGB uint8 array (H, W, 3) of the image, with the faces drawn on it.

    Each face's lines have the colour of its id. Points are white, or red where their confidence is
    under a half. The pupils of open eyes are green.

    Args:
        image: the picture that the faces were found in, in any form that `detect` takes.
        faces: the faces to draw.
        points: `3d` draws `faces.points`, and `2d` draws `faces.points_2d`.
        ids: whether to write each face's id above it.
        bgr: whether an array is in OpenCV's channel order. The result is RGB either way.
    """
    canvas = read_image(image, bgr)
    borrowed = isinstance(image, np.ndarray) and np.may_share_memory(canvas, image)
    if borrowed or not (canvas.flags.writeable and canvas.flags.c_contiguous):
        canvas = canvas.copy()
    return draw_in_place(canvas, faces, points, ids=ids)


def draw_in_place(
    canvas: np.ndarray, faces: Faces, points: PointSet = "3d", *, ids: bool = False
) -> np.ndarray:
    """Draw as `draw` does, but on a writable RGB uint8 array itself, and return that array."""
    checked_faces(faces)
    if not isinstance(points, str) or points not in ("2d", "3d"):
        raise Error(f"the points to draw are '2d' or '3d', not {points!r}")
    shapes = faces.points_2d if points == "2d" else faces.points[..., :2]
    contours = [np.array(contour) for contour in faces.layout.contours]
    for i, (shape, number) in enumerate(zip(shapes, faces.ids.tolist(), strict=True)):
        known = _known(shape)
        if not known.any():
            continue
        (x0, y0), (x1, y1) = shape[known].min(0).tolist(), shape[known].max(0).tolist()
        size, colour = max(x1 - x0, y1 - y0), _FACE_COLOURS[int(number) % len(_FACE_COLOURS)]
        lines = [_fixed_point(shape[contour[known[contour]]]) for contour in contours]
        cv2.polylines(canvas, lines, False, colour, max(int(size / 170), 1), cv2.LINE_AA, _SHIFT)
        if size > _SMALLEST_DOTTED_FACE or not contours:
            # Without lines the dots are all there is to see, so the fewer, the larger.
            radius = size / (150 if contours else 11 * math.sqrt(len(shape)))
            doubtful = faces.confidence[i] < 0.5
            _dots(canvas, shape[known & doubtful], radius, _RED)
            _dots(canvas, shape[known & ~doubtful], radius, _WHITE)
            pupils = faces.pupils[i]
            if (shown := _known(pupils)).any():
                _dots(
                    canvas, pupils[shown & ~(faces.eye_openness[i] < _SHUT_EYE)], size / 90, _GREEN
                )
        if ids:
            _label(canvas, str(number), x0, y0, max(size / 250, 0.4), colour)
    return canvas


def _known(points: np.ndarray) -> np.ndarray:
    """Return which of the points (K, 2) can be drawn. A point that is NaN cannot."""
    return (np.abs(points) < _FARTHEST_POINT).all(1)


def _fixed_point(pixels: np.ndarray) -> np.ndarray:
    return np.rint(pixels * 2**_SHIFT).astype(np.int32, order="C")


def _dots(canvas: np.ndarray, centres: np.ndarray, radius: float, colour: Colour) -> None:
    for outline in _fixed_point(centres[:, None] + radius * _CIRCLE):
        cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_AA, _SHIFT)


def _label(canvas: np.ndarray, text: str, x: float, y: float, scale: float, colour: Colour) -> None:
    """Write outlined text above (x, y), or lower if it would leave the picture."""
    place = max(int(x), 0), max(int(y - 8 * scale), int(25 * scale))
    for ink, outline in (_BLACK, 2), (colour, 0):
        weight = max(round(1.5 * scale), 1) + outline
        cv2.putText(canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, weight, cv2.LINE_AA)
