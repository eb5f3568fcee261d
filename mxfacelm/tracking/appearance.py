"""Appearance descriptors of faces and frames, to tell whether two show the same thing.

A descriptor is a few hundred colour samples. It lives only in memory, and cannot identify anyone.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, crop, region
from mxfacelm.geometry.roi import Roi


class Appearance(NamedTuple):
    """What a small image looks like, with its exposure set apart."""

    descriptor: np.ndarray
    """The pixels as a vector that changes little with exposure. Its length is nearly 1, but falls
    to 0 for a flat image, whose noise means nothing."""
    brightness: float
    """The mean grey level."""

    @classmethod
    def of(cls, image: np.ndarray) -> Appearance:
        """Describe an RGB uint8 image."""
        brightness = sum(cv2.mean(image)) / 3
        values = image.ravel() - np.float32(brightness)
        values /= math.sqrt(float(values.dot(values)) + 4 * len(values))
        return cls(values, brightness)

    def distance_at_same_exposure(self, other: Appearance) -> float:
        """Return the `distance` after giving the darker image the histogram of the brighter.

        That repeats any clipping of highlights, which the descriptor alone takes for a change.
        """
        darker, brighter = sorted((self, other), key=lambda each: each.brightness)
        target = brighter.descriptor
        matched = np.empty_like(target)
        matched[np.argsort(darker.descriptor, stable=True)] = np.sort(target)
        # A flat image would match anything in this way, so flatness counts as distance.
        flatness = 1 - min(float(each.dot(each)) for each in (target, darker.descriptor))
        return distance(matched, target) + flatness


def face_descriptor(picture: Picture, roi: Roi, centre: list[float]) -> np.ndarray:
    """Describe the middle of a face, around `centre`. What lies behind it changes as it moves."""
    middle = Roi(centre[0], centre[1], roi.side / 2, roi.angle)
    return Appearance.of(crop(picture, middle, 12, cv2.BORDER_REPLICATE)).descriptor


def frame_appearance(picture: Picture) -> Appearance:
    """Describe a whole picture."""
    return Appearance.of(region(picture, (0, 0, picture.shape[1], picture.shape[0]), (16, 12)))


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """Return one minus two descriptors' correlation: 0 if equal, and about 1 if unrelated."""
    difference = a - b
    return float(difference.dot(difference)) / 2


THUMBNAIL_SIDE = 0.75


def unit_vectors(rows: np.ndarray) -> np.ndarray:
    """Return the rows (N, D) scaled to length 1."""
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
