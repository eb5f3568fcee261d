"""The region of interest (ROI): the square part of a picture that a network sees.

Picture coordinates are pixels, with (0, 0) at the centre of the top-left pixel. Crop coordinates
run from -0.5 to 0.5 across an ROI, along its own axes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

MARGIN = 1.2
"""An ROI's side over the longer side of the face's box: Hoang et al. add 0.1 on each side."""


class Roi(NamedTuple):
    """A square of `side` pixels centred on (x, y), turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def of_box(cls, box: ArrayLike) -> Roi:
        """Return the paper's crop for the box x0, y0, x1, y1 around a face's landmarks."""
        x0, y0, x1, y1 = np.asarray(box, float).tolist()
        return cls((x0 + x1) / 2, (y0 + y1) / 2, MARGIN * max(x1 - x0, y1 - y0))

    @classmethod
    def of_head_box(cls, box: ArrayLike) -> Roi:
        """Estimate the paper's crop from a WIDER FACE box, which also includes the forehead."""
        x0, y0, x1, y1 = np.asarray(box, float).tolist()
        return cls((x0 + x1) / 2, 0.4 * y0 + 0.6 * y1, 0.5 * (x1 - x0) + 0.63 * (y1 - y0))

    @classmethod
    def of_points(cls, points: np.ndarray, angle: float = 0.0) -> Roi:
        """Return the paper's crop for landmarks (K, 2 or 3), in axes turned by `angle`."""
        cos, sin = math.cos(angle), math.sin(angle)
        # One maximum along four directions is quicker than a minimum and a maximum along two.
        directions = np.array([[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]], np.float32)
        u1, v1, left, top = (directions @ points[:, :2].T).max(1).tolist()
        u0, v0 = -left, -top
        u, v = (u0 + u1) / 2, (v0 + v1) / 2
        side = MARGIN * max(u1 - u0, v1 - v0)
        return cls(cos * u - sin * v, sin * u + cos * v, side, float(angle))

    def scaled(self, factor: float) -> Roi:
        """Return the ROI with the same centre and `factor` times the side."""
        return Roi(self.x, self.y, self.side * float(factor), self.angle)

    def turned(self, angle: float) -> Roi:
        """Return the ROI turned clockwise about its centre by a further `angle` radians."""
        return Roi(self.x, self.y, self.side, self.angle + float(angle))

    def moved(self, dx: float, dy: float) -> Roi:
        """Return the ROI shifted by (dx, dy) pixels along the picture's axes."""
        return Roi(self.x + float(dx), self.y + float(dy), self.side, self.angle)

    def lowered(self, distance: float) -> Roi:
        """Return the ROI shifted by `distance` pixels along its own downward axis."""
        return self.moved(-distance * math.sin(self.angle), distance * math.cos(self.angle))

    def to_crop(self, points: np.ndarray) -> np.ndarray:
        """Convert points (..., 2 or 3) from pixels to crop coordinates. z is only scaled."""
        x, y, side, angle = self
        a, b = math.cos(angle) / side, math.sin(angle) / side
        unit = points / np.float32(side)
        unit[..., :2] = (points[..., :2] - (x, y)) @ np.array([[a, -b], [b, a]])
        return unit

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """Convert points (..., 2 or 3) from crop coordinates to pixels. z is only scaled."""
        matrix = np.array(self.matrix(), np.promote_types(points.dtype, np.float32))
        flat = points[..., :2] @ matrix[:2] + matrix[2]
        if points.shape[-1] == 2:
            return flat
        pixels = points * np.float32(self.side)  # z may be NaN, so it stays out of the product
        pixels[..., :2] = flat
        return pixels

    def matrix(self, mirror: bool = False) -> tuple[tuple[float, float], ...]:
        """Return the matrix (3, 2) that takes rows x, y, 1 from crop coordinates to pixels.

        With `mirror`, the rows are coordinates in the crop's mirror image.
        """
        a, b = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        return (-a, -b) if mirror else (a, b), (-b, a), (self.x, self.y)

    def reach(self) -> float:
        """Return half the side of the upright square around this ROI."""
        return self.side * (abs(math.cos(self.angle)) + abs(math.sin(self.angle))) / 2

    def box(self) -> np.ndarray:
        """Return the square face box (4,) of which this is the paper's crop, ignoring the angle."""
        half = self.side / (2 * MARGIN)
        return np.array([self.x - half, self.y - half, self.x + half, self.y + half])

    def distance(self, other: Roi) -> float:
        """Return the distance between the two centres, in sides of the larger ROI."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)
