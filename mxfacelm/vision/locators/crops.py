"""The base of the locators whose network sees one crop of each face."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import IBUG_68, Layout
from mxfacelm.geometry.pictures import Picture, crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.eyes import EyeStage
from mxfacelm.vision.locators.base import LOCATED, Locator

BATCH_PIXELS = 32 * 96 * 96
"""Crops run together up to this many pixels, so that memory does not grow with the crowd."""


class Prediction(NamedTuple):
    """A network's answer for N crops."""

    points: np.ndarray
    """(N, K, 3), in crop coordinates."""
    confidence: np.ndarray
    """(N, K)"""
    scores: np.ndarray
    """(N,)"""
    points_2d: np.ndarray | None = None
    """(N, K, 2), in crop coordinates, from a network that has a head for them."""

    def swapped(self, layout: Layout) -> Prediction:
        """Return the answer with each point in its mirror partner's place."""
        points, confidence, scores, flat = self
        order = layout.mirror
        flat = None if flat is None else flat[:, order]
        return Prediction(points[:, order], confidence[:, order], scores, flat)


class CropLocator(Locator):
    """Cuts the crops, runs `predict` on them, and maps the points back into the picture."""

    def __init__(self, model: Model) -> None:
        self.model, self.graph = model, model.graphs["model"]
        self.layout = model.layout or IBUG_68
        self.batch = max(BATCH_PIXELS // model.size**2, 1)
        self.eyes = EyeStage(model.eyes) if model.eyes else None

    @abstractmethod
    def predict(self, crops: np.ndarray) -> Prediction:
        """Run the network on RGB crops (N, size, size, 3), and decode its outputs."""

    def locate(self, picture: Picture, rois: Sequence[Roi], mirror: bool = False) -> Faces:
        """Return a face for each ROI. With `mirror`, the network sees the crop's mirror image."""
        if len(rois) > self.batch:
            batches = batched(rois, self.batch, strict=False)
            parts = [self.locate(picture, batch, mirror) for batch in batches]
            return sum(parts[1:], parts[0]).numbered()
        crops = np.array([crop(picture, roi, self.model.size, mirror=mirror) for roi in rois])
        answer = self.predict(crops)
        points, confidence, scores, points_2d = answer.swapped(self.layout) if mirror else answer
        maps = np.array([roi.matrix(mirror) for roi in rois], np.float32)
        linear, shift = maps[:, :2], maps[:, 2:]
        xy = points[..., :2] @ linear + shift
        points *= np.array([[[roi.side]] for roi in rois], np.float32)  # z is only scaled
        points[..., :2] = xy
        flat = xy if points_2d is None else points_2d @ linear + shift
        return Faces(points, scores, confidence, np.arange(len(rois)), flat, layout=self.layout)

    def averaged(self, picture: Picture, rois: Sequence[Roi], faces: Faces) -> Faces:
        if not self.model.mirror:
            return faces
        other = self.locate(picture, rois, mirror=True)
        means = {name: (getattr(faces, name) + getattr(other, name)) / 2 for name in LOCATED}
        return replace(faces, **means)

    def finish(self, picture: Picture, faces: Faces) -> Faces:
        if self.eyes and faces:
            self.eyes(picture, faces)
        return faces
