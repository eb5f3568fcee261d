"""Appearance descriptors of faces and frames, to tell whether two show the same thing.

They live only in memory, and are never written out.
"""

import math
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, crop, region
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime import store
from mxfacelm.runtime.model import Graph

THUMBNAIL_SIDE, THUMBNAIL_PIXELS = 0.75, 32
"""A thumbnail's side, in sides of the face's ROI and in pixels. It leaves out most of what lies
behind the face, which changes as the face moves."""
USUAL_BRIGHTNESS = 110
"""The mean grey level to which a darker thumbnail is raised for the network."""


class Appearance(NamedTuple):
    """What a small image looks like, with its exposure set apart."""

    descriptor: np.ndarray
    """The pixels as a vector that changes little with exposure. Its length is nearly 1, but falls
    to 0 for a flat image, whose noise means nothing."""
    brightness: float
    """The mean grey level."""
    contrast: float
    """The standard deviation of the pixels, with 2 grey levels of noise added."""

    @classmethod
    def of(cls, image: np.ndarray) -> Appearance:
        """Describe an RGB uint8 image."""
        brightness = sum(cv2.mean(image)) / 3
        values = image.ravel() - np.float32(brightness)
        contrast = math.sqrt(float(values.dot(values)) / len(values) + 4)
        values /= contrast * math.sqrt(len(values))
        return cls(values, brightness, contrast)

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


class FaceAppearance:
    """What one face looks like in one frame."""

    def __init__(self, picture: Picture, roi: Roi) -> None:
        self.middle = roi.scaled(THUMBNAIL_SIDE)
        self.thumbnail = self._cut(picture)
        self.colours = Appearance.of(cv2.resize(self.thumbnail[4:-4, 4:-4], (12, 12)))
        """A cheap description, which can show that a face has not changed."""

    @cached_property
    def descriptor(self) -> np.ndarray:
        """The colours and the appearance network's descriptor, joined with equal weight.

        The network's half lasts through changes of pose and light. The two err differently.
        """
        gain = max(USUAL_BRIGHTNESS / (self.colours.brightness + 1), 1)
        (learned,) = _network()(cv2.convertScaleAbs(self.thumbnail, alpha=gain)[None])
        return np.concatenate([self.colours.descriptor, unit_vectors(learned)[0]]) / math.sqrt(2)

    def change(self, picture: Picture) -> float:
        """Return the most that a pixel differs in another frame, over the face's contrast."""
        return cv2.norm(self.thumbnail, self._cut(picture), cv2.NORM_INF) / self.colours.contrast

    def _cut(self, picture: Picture) -> np.ndarray:
        return crop(picture, self.middle, THUMBNAIL_PIXELS, cv2.BORDER_REPLICATE)


@cache
def _network() -> Graph:
    """Load the appearance network. It is too small to gain from a GPU."""
    return store.load("appearance").graphs["model"]


def frame_appearance(picture: Picture) -> Appearance:
    """Describe a whole picture."""
    return Appearance.of(region(picture, (0, 0, picture.shape[1], picture.shape[0]), (16, 12)))


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """Return one minus two descriptors' correlation: 0 if equal, and about 1 if unrelated."""
    difference = a - b
    return float(difference.dot(difference)) / 2


def unit_vectors(rows: np.ndarray) -> np.ndarray:
    """Return the rows (N, D) scaled to length 1."""
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
