"""What the locators share whose network sees one crop of each face."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import Picture, crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.locators.base import Locator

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


class CropLocator(Locator):
    """Cuts the crops, runs `predict` on them, and maps the points back into the picture."""

    def __init__(self, model: Model) -> None:
        self.model, self.graph = model, model.graphs["model"]
        self.layout = model.layout or IBUG_68
        self.batch = max(BATCH_PIXELS // model.size**2, 1)

    @abstractmethod
    def predict(self, crops: np.ndarray) -> Prediction:
        """Run the network on RGB crops (N, size, size, 3), and decode its outputs."""

    def locate(self, picture: Picture, rois: Sequence[Roi], mirror: bool) -> Faces:
        if len(rois) > self.batch:
            batches = batched(rois, self.batch, strict=False)
            parts = [self.locate(picture, batch, mirror) for batch in batches]
            return sum(parts[1:], parts[0]).numbered()
        crops = np.array([crop(picture, roi, self.model.size) for roi in rois])
        predict = self._averaged if mirror and self.model.mirror else self.predict
        points, confidence, scores = predict(crops)
        for i, roi in enumerate(rois):
            points[i] = roi.to_picture(points[i])
        return Faces(points, scores, confidence, np.arange(len(rois)), layout=self.layout)

    def _averaged(self, crops: np.ndarray) -> Prediction:
        """Return the mean of the predictions for the crops and for their mirror images."""
        n = len(crops)
        points, confidence, scores = self.predict(np.concatenate([crops, crops[:, :, ::-1]]))
        return Prediction(
            (points[:n] + self.layout.mirrored(points[n:])) / 2,
            (confidence[:n] + confidence[n:, self.layout.mirror]) / 2,
            (scores[:n] + scores[n:]) / 2,
        )
