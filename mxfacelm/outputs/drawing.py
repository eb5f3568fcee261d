"""Landmarks drawn over a picture, anti-aliased and at sub-pixel positions."""

import math
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np

from mxfacelm.errors import Error
from mxfacelm.faces import Faces, checked_faces
from mxfacelm.geometry.eyes import HIDDEN_EYE, SHUT_EYE
from mxfacelm.inputs.images import ImageSource, read_image

type PointSet = Literal["2d", "3d"]
type Colour = tuple[float, ...]

_FACE_COLOURS = [(0, 229, 255), (255, 214, 0), (118, 255, 3), (255, 110, 199), (255, 145, 0)]
_WHITE, _BLACK, _RED, _GREEN = (255, 255, 255), (0, 0, 0), (255, 64, 64), (0, 255, 0)
_SHIFT = 4  # OpenCV takes coordinates in sixteenths of a pixel.
_ANGLES = np.arange(12) * np.pi / 6
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]  # OpenCV's own small circles are diamonds.

_SMALLEST_DOTTED_FACE = 70
"""In pixels. On a smaller face, dots would hide the lines."""
_LABEL = 64, 16
"""The width and height, in pixels, that the id of a tiny face may take."""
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
    under a half. The pupils of open, visible eyes are green.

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
    canvas: np.ndarray,
    faces: Faces,
    points: PointSet = "3d",
    *,
    ids: bool = False,
    origin: tuple[int, int] = (0, 0),
    ink: Callable[[Colour], Colour] = tuple,
) -> np.ndarray:
    """Draw as `draw` does, but on a writable uint8 array (H, W, 3) itself, and return that array.

    The array may be the part of the picture that begins at `origin` (x, y). If it is not RGB, `ink`
    converts an RGB colour to its channels.
    """
    checked_faces(faces)
    if not isinstance(points, str) or points not in ("2d", "3d"):
        raise Error(f"the points to draw are '2d' or '3d', not {points!r}")
    shapes, pupils = _shapes(faces, points) - origin, _visible_pupils(faces) - origin
    white, black, red, green = map(ink, (_WHITE, _BLACK, _RED, _GREEN))
    contours = [np.array(contour) for contour in faces.layout.contours]
    for i, (shape, number) in enumerate(zip(shapes, faces.ids.tolist(), strict=True)):
        known = _known(shape)
        if not known.any():
            continue
        (x0, y0), (x1, y1) = shape[known].min(0).tolist(), shape[known].max(0).tolist()
        size, colour = max(x1 - x0, y1 - y0), ink(_FACE_COLOURS[int(number) % len(_FACE_COLOURS)])
        lines = [_fixed_point(shape[contour[known[contour]]]) for contour in contours]
        cv2.polylines(canvas, lines, False, colour, max(int(size / 170), 1), cv2.LINE_AA, _SHIFT)
        if size > _SMALLEST_DOTTED_FACE or not contours:
            # Without lines the dots are all there is to see, so the fewer, the larger.
            radius = size / (150 if contours else 11 * math.sqrt(len(shape)))
            doubtful = faces.confidence[i] < 0.5
            _dots(canvas, shape[known & doubtful], radius, red)
            _dots(canvas, shape[known & ~doubtful], radius, white)
            _dots(canvas, pupils[i][_known(pupils[i])], size / 90, green)
        if ids:
            _label(canvas, str(number), (x0, y0), max(size / 250, 0.4), colour, black)
    return canvas


def drawn_box(face: Faces, points: PointSet) -> np.ndarray:
    """Return a box x0, y0, x1, y1 that holds all that is drawn of one face, its id included."""
    shape = np.concatenate([_shapes(face, points)[0], face.pupils[0]])
    shape = shape[_known(shape)]
    if not len(shape):
        return np.zeros(4)
    low, high = shape.min(0), shape.max(0)
    size = (high - low).max()
    margin, label_height = 0.1 * size + 4, 0.14 * size + 16
    return np.concatenate([low - (margin, label_height), np.maximum(high + margin, low + _LABEL)])


def _shapes(faces: Faces, points: PointSet) -> np.ndarray:
    return faces.points_2d if points == "2d" else faces.points[..., :2]


def _visible_pupils(faces: Faces) -> np.ndarray:
    """Return the pupils (N, 2, 2), with NaN for those of shut or hidden eyes."""
    if np.isnan(faces.pupils).all():
        return faces.pupils
    shut = faces.eye_openness < SHUT_EYE
    hidden = faces.layout.eye_confidence(faces.confidence) < HIDDEN_EYE
    return np.where((shut | hidden)[..., None], np.nan, faces.pupils)


def _known(points: np.ndarray) -> np.ndarray:
    """Return which of the points (K, 2) can be drawn. A point that is NaN cannot."""
    return (np.abs(points) < _FARTHEST_POINT).all(1)


def _fixed_point(pixels: np.ndarray) -> np.ndarray:
    return np.rint(pixels * 2**_SHIFT).astype(np.int32, order="C")


def _dots(canvas: np.ndarray, centres: np.ndarray, radius: float, colour: Colour) -> None:
    for outline in _fixed_point(centres[:, None] + radius * _CIRCLE):
        cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_AA, _SHIFT)


def _label(
    canvas: np.ndarray,
    text: str,
    corner: tuple[float, float],
    scale: float,
    colour: Colour,
    edge: Colour,
) -> None:
    """Write outlined text above a corner, or lower if it would leave the picture."""
    x, y = corner
    place = max(int(x), 0), max(int(y - 8 * scale), int(25 * scale))
    for ink, outline in (edge, 2), (colour, 0):
        weight = max(round(1.5 * scale), 1) + outline
        cv2.putText(canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, weight, cv2.LINE_AA)
