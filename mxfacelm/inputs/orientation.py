"""The quarter turns and mirrorings with which cameras store their pictures."""

from typing import NamedTuple, Self

import cv2
import numpy as np


class Orientation(NamedTuple):
    """How a stored picture becomes the displayed one: first a transposition, then mirrorings."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of_exif(cls, value: object) -> Self:
        """Read EXIF's orientation tag. Anything but a number from 2 to 8 means upright."""
        return cls(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))

    @classmethod
    def of_display_matrix(cls, matrix: bytes) -> Self:
        """Return the orientation nearest to FFmpeg's display matrix, which is 3 × 3 int32."""
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Return stored pixels (H, W) or (H, W, C) as they are displayed."""
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return image
