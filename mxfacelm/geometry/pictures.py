"""Cutting and resizing pictures, whether they are arrays or video frames not yet made RGB."""

import math
from typing import Protocol

import cv2
import numpy as np

from mxfacelm.geometry.roi import Roi


class LazyPicture(Protocol):
    """A picture that converts only the requested part to RGB, such as a decoded video frame."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The height, the width and 3."""

    def region(self, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
        """Return the pixels [y0:y1, x0:x1] of `box` as RGB uint8, at `size` (width, height)."""


type Picture = np.ndarray | LazyPicture


def shrink(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize an image to (width, height), averaging 16 samples for each pixel at most.

    The cost depends on the output's size alone, and the networks were trained on this filter.
    """
    if image.shape[1::-1] == size:
        return image
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return cv2.resize(image, size)


def region(picture: Picture, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
    """Return the pixels [y0:y1, x0:x1] of any picture, resized to `size` (width, height)."""
    if isinstance(picture, np.ndarray):
        return shrink(picture[box[1] : box[3], box[0] : box[2]], size)
    return picture.region(box, size)


def resized(picture: Picture, scale: float) -> np.ndarray:
    """Return the whole picture as an array that is `scale` times as wide and as high."""
    height, width = picture.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return region(picture, (0, 0, width, height), size)


def crop(picture: Picture, roi: Roi, size: int, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Return the ROI's pixels as an image of size × size.

    `border` is the OpenCV border mode for what lies outside the picture; by default it is black.
    A large ROI is first shrunk by a whole factor, which is fast and limits aliasing.
    """
    x, y, side, angle = roi
    cos, sin = math.cos(angle), math.sin(angle)
    step = side / size
    factor = 1 if step < 1.8 else max(2, int(step / 1.4))
    reach = side * (abs(cos) + abs(sin)) / 2 + 2 * factor
    x0, y0 = max(int(x - reach), 0), max(int(y - reach), 0)
    columns = (min(int(x + reach) + 1, picture.shape[1]) - x0) // factor
    rows = (min(int(y + reach) + 1, picture.shape[0]) - y0) // factor
    if columns < 1 or rows < 1:
        return np.zeros((size, size, *picture.shape[2:]), np.uint8)
    part = region(picture, (x0, y0, x0 + columns * factor, y0 + rows * factor), (columns, rows))
    a, b, middle = cos * step / factor, sin * step / factor, (size - 1) / 2
    x, y = (x - x0 + 0.5) / factor - 0.5, (y - y0 + 0.5) / factor - 0.5
    matrix = np.array([[a, -b, x - middle * (a - b)], [b, a, y - middle * (a + b)]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix, (size, size), flags=flags, borderMode=border)
