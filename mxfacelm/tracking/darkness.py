"""Dark video frames, brightened for the networks, which were trained on ordinary exposures."""

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, region

DARK_LEVEL = 24
"""The mean grey level under which a frame is dark."""
_GAMMAS = np.clip(np.arange(256) / (2 * DARK_LEVEL), 0.5, 1)
_CURVES = (255 * np.linspace(0, 1, 256) ** _GAMMAS[:, None]).round().astype(np.uint8)
"""A gamma curve for each mean grey level. Unlike a gain, it bleaches nothing out."""


class Brightened:
    """A `LazyPicture` that brightens each part by its own level, so a lit face stays as it is."""

    def __init__(self, picture: Picture) -> None:
        # A lazy picture must never change, and an array's owner may overwrite it.
        self.picture = picture.copy() if isinstance(picture, np.ndarray) else picture
        self.shape = picture.shape

    def region(self, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
        """Return the pixels [y0:y1, x0:x1] of `box`, as RGB uint8 of `size` (width, height)."""
        pixels = region(self.picture, box, size)
        return cv2.LUT(pixels, _CURVES[int(sum(cv2.mean(pixels)) / 3)])
