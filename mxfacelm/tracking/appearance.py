"""Appearance descriptors of faces and frames, to tell whether two show the same thing.

A descriptor is a few hundred colour samples. It lives only in memory, and cannot identify anyone.
"""

import math

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, crop, region
from mxfacelm.geometry.roi import Roi


def _normalized(image: np.ndarray) -> np.ndarray:
    """Return the pixels as a vector that changes little with exposure.

    Its length is nearly 1, but falls to 0 for a flat picture, whose noise means nothing.
    """
    values = image.ravel().astype(np.float32)
    values -= sum(cv2.mean(image)) / 3
    return values / math.sqrt(values @ values + 4 * len(values))


def face_descriptor(picture: Picture, roi: Roi, centre: list[float]) -> np.ndarray:
    """Describe the middle of a face, around `centre`. What lies behind it changes as it moves."""
    middle = Roi(centre[0], centre[1], roi.side / 2, roi.angle)
    return _normalized(crop(picture, middle, 12, cv2.BORDER_REPLICATE))


def frame_descriptor(picture: Picture) -> np.ndarray:
    """Describe a whole picture."""
    return _normalized(region(picture, (0, 0, picture.shape[1], picture.shape[0]), (16, 12)))


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """Return one minus two descriptors' correlation: 0 if equal, and about 1 if unrelated."""
    difference = a - b
    return float(difference @ difference) / 2
