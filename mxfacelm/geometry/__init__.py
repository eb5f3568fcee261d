"""The one crop transform, and box and point arithmetic.

A *square* is (centre x, centre y, side, angle): a region of a picture, in pixels, turned clockwise
by the angle in radians. *Crop coordinates* run from -0.5 to 0.5 across a square.
"""

import math

import numpy as np

from mxfacelm.geometry.boxes import box_sizes, intersections, iou, tight_boxes  # noqa: F401
from mxfacelm.geometry.pictures import Picture, crop, region, resized, shrink  # noqa: F401

MARGIN = 1.2
"""A crop's side over the longer side of the face's box: Hoang et al. add 0.1 on each side."""

MIRROR_68 = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip
"""For each of the 68 points, its partner on the other side of the face."""
MIRROR_5 = np.array([1, 0, 2, 4, 3])


def from_crop(points: np.ndarray, square: np.ndarray) -> np.ndarray:
    """Crop coordinates (..., 2 or 3) to pixels."""
    x, y, side, angle = square.tolist()
    a, b = side * math.cos(angle), side * math.sin(angle)
    pixels = points * np.float32(side)  # z, which may be NaN, stays out of the product
    pixels[..., :2] = points[..., :2] @ np.array([[a, b], [-b, a]], np.float32) + (x, y)
    return pixels


def to_crop(points: np.ndarray, square: np.ndarray) -> np.ndarray:
    """Pixels (..., 2 or 3) to crop coordinates."""
    x, y, side, angle = square.tolist()
    a, b = math.cos(angle) / side, math.sin(angle) / side
    unit = points / np.float32(side)
    unit[..., :2] = (points[..., :2] - (x, y)) @ np.array([[a, -b], [b, a]])
    return unit


def mirrored(points: np.ndarray) -> np.ndarray:
    """Crop coordinates (..., K, D) as they are in the mirror image, with left and right swapped."""
    result = points[..., MIRROR_68 if points.shape[-2] == 68 else MIRROR_5, :]
    result[..., 0] *= -1
    return result


def square_of_box(box: np.ndarray) -> np.ndarray:
    """The paper's crop: the landmarks' box, widened and squared."""
    x0, y0, x1, y1 = box.tolist()
    return np.array([(x0 + x1) / 2, (y0 + y1) / 2, MARGIN * max(x1 - x0, y1 - y0), 0.0])


def head_squares(boxes: np.ndarray) -> np.ndarray:
    """The squares (M, 4) that the paper's rule would crop for WIDER FACE boxes (M, 4).

    Those boxes include the forehead, which has no landmarks.
    """
    x0, y0, x1, y1 = boxes.T
    side = 0.5 * (x1 - x0) + 0.63 * (y1 - y0)
    return np.stack([(x0 + x1) / 2, 0.4 * y0 + 0.6 * y1, side, 0 * side], 1)


def boxes_in(squares: np.ndarray) -> np.ndarray:
    """The face boxes (N, 4) that squares (N, 4) would be the paper's crops of."""
    return squares[:, [0, 1, 0, 1]] + squares[:, 2:3] * np.array([-1, -1, 1, 1]) / (2 * MARGIN)


def square_of_points(points: np.ndarray, angle: float = 0.0) -> np.ndarray:
    """The paper's crop of (K, D) points, in axes turned by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    turned = np.array([[cos, sin], [-sin, cos]], np.float32) @ points[:, :2].T
    (u0, v0), (u1, v1) = turned.min(1).tolist(), turned.max(1).tolist()
    u, v = (u0 + u1) / 2, (v0 + v1) / 2
    return np.array([cos * u - sin * v, sin * u + cos * v, MARGIN * max(u1 - u0, v1 - v0), angle])


def tilt(points: np.ndarray) -> float:
    """The clockwise lean of the line from the mouth up to the eyes, in radians.

    Unlike the line between the eyes, it keeps its length in profile.
    """
    corners = [36, 45, 48, 54] if len(points) == 68 else [0, 1, 3, 4]
    a, b, c, d = points[corners, :2].tolist()
    return math.atan2(a[0] + b[0] - c[0] - d[0], c[1] + d[1] - a[1] - b[1])


def five_points(points: np.ndarray) -> np.ndarray:
    """The eye centres, nose tip and mouth corners (5, D) among 5 or 68 points."""
    if len(points) == 5:
        return points
    return np.stack([points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]])
