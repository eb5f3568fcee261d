"""Landmarks drawn over a picture, anti-aliased and at sub-pixel positions."""

import cv2
import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import box_sizes

_SHIFT = 4  # OpenCV takes coordinates in sixteenths of a pixel
_COLOURS = [(0, 229, 255), (255, 214, 0), (118, 255, 3), (255, 110, 199), (255, 145, 0)]
_WHITE, _BLACK, _UNSURE = (255, 255, 255), (0, 0, 0), (255, 64, 64)
_ANGLES = np.arange(16) * np.pi / 8
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]  # OpenCV's own small circles are diamonds
CONTOURS = [
    np.r_[0:17], np.r_[17:22], np.r_[22:27], np.r_[27:31], np.r_[31:36],
    np.r_[36:42, 36], np.r_[42:48, 42], np.r_[48:60, 48], np.r_[60:68, 60],
]  # fmt: skip
"""Jaw, brows, nose, eyes and lips among the 68 points."""


def draw(image: np.ndarray, faces: Faces, ids: bool = False) -> np.ndarray:
    """A copy of an RGB image with each face's contours and points, and with `ids` its number.

    Points are white, or red where their confidence is under a half.
    """
    canvas = image.copy()
    for points, confidence, box, number in zip(
        faces.points, faces.confidence, faces.boxes, faces.ids.tolist(), strict=True
    ):
        colour, size = _COLOURS[number % len(_COLOURS)], float(box_sizes(box))
        xy = np.rint(points[:, :2] * 2**_SHIFT).astype(np.int32)
        if len(xy) == 68:
            lines = [xy[contour] for contour in CONTOURS]
            cv2.polylines(
                canvas, lines, False, colour, max(int(size / 170), 1), cv2.LINE_AA, _SHIFT
            )
        if size > 70 or len(xy) != 68:  # on a small face, 68 dots would hide the lines
            radius = size / (150 if len(xy) == 68 else 25) * 2**_SHIFT
            dots = xy[:, None] + np.rint(radius * _CIRCLE).astype(np.int32)
            for dot, unsure in zip(dots, (confidence < 0.5).tolist(), strict=True):
                cv2.fillConvexPoly(canvas, dot, _UNSURE if unsure else _WHITE, cv2.LINE_AA, _SHIFT)
        if ids:
            scale = max(size / 250, 0.4)
            place = max(int(box[0]), 0), max(int(box[1] - 8 * scale), int(25 * scale))
            for ink, extra in (_BLACK, 2), (colour, 0):
                weight = max(round(1.5 * scale), 1) + extra
                font = cv2.FONT_HERSHEY_SIMPLEX
                cv2.putText(canvas, str(number), place, font, scale, ink, weight, cv2.LINE_AA)
    return canvas
