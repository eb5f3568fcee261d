"""What the locators share whose network sees one crop of each face."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import cv2
import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import Picture, crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.eyes import EyeStage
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
    points_2d: np.ndarray | None = None
    """(N, K, 2), in crop coordinates, from a network that has a head for them."""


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

    def locate(self, picture: Picture, rois: Sequence[Roi], mirror: bool) -> Faces:
        if len(rois) > self.batch:
            batches = batched(rois, self.batch, strict=False)
            parts = [self.locate(picture, batch, mirror) for batch in batches]
            return sum(parts[1:], parts[0]).numbered()
        crops = np.array([crop(picture, roi, self.model.size) for roi in rois])
        predict = self._averaged if mirror and self.model.mirror else self.predict
        points, confidence, scores, points_2d = predict(crops)
        maps = np.array([roi.matrix() for roi in rois], np.float32)
        linear, shift = maps[:, :2], maps[:, 2:]
        xy = points[..., :2] @ linear + shift
        points *= np.array([[[roi.side]] for roi in rois], np.float32)  # z is only scaled
        points[..., :2] = xy
        flat = xy if points_2d is None else points_2d @ linear + shift
        return Faces(points, scores, confidence, np.arange(len(rois)), flat, layout=self.layout)

    def finish(self, picture: Picture, faces: Faces) -> Faces:
        if self.eyes and faces:
            self.eyes(picture, faces)
        return faces

    def _averaged(self, crops: np.ndarray) -> Prediction:
        """Return the mean of the predictions for the crops and for their mirror images."""
        n, layout = len(crops), self.layout
        # OpenCV mirrors a tall stack of crops many times faster than NumPy does.
        flipped = cv2.flip(crops.reshape(-1, *crops.shape[2:]), 1).reshape(crops.shape)
        points, confidence, scores, points_2d = self.predict(np.concatenate([crops, flipped]))
        return Prediction(
            (points[:n] + layout.mirrored(points[n:])) / 2,
            (confidence[:n] + confidence[n:, layout.mirror]) / 2,
            (scores[:n] + scores[n:]) / 2,
            None if points_2d is None else (points_2d[:n] + layout.mirrored(points_2d[n:])) / 2,
        )
