"""Tiny summaries of faces and frames, to tell whether two show the same thing.

They are a few hundred colour samples, live only in memory, and cannot identify anyone.
"""

import math

import cv2
import numpy as np

from mxfacelm.geometry import Picture, crop, region


def _normalized(image: np.ndarray) -> np.ndarray:
    """A vector that changes little with exposure. Flat pictures give nearly 0."""
    values = image.ravel().astype(np.float32)
    values -= sum(cv2.mean(image)) / 3
    return values / math.sqrt(values @ values + 4 * len(values))


def face_look(picture: Picture, square: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The middle of a face only: what lies behind it changes as it moves."""
    x, y = points[-51:, :2].mean(0).tolist()  # all but the jaw
    middle = np.array([x, y, square[2] / 2, square[3]])
    return _normalized(crop(picture, middle, 12, cv2.BORDER_REPLICATE))


def frame_look(picture: Picture) -> np.ndarray:
    return _normalized(region(picture, (0, 0, picture.shape[1], picture.shape[0]), (16, 12)))


def unlike(a: np.ndarray, b: np.ndarray) -> float:
    """0 for equal looks, and about 1 for unrelated ones: one minus their correlation."""
    difference = a - b
    return float(difference @ difference) / 2
