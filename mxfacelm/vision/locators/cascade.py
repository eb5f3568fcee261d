"""Runs the cascade of Cai et al., section 2.1: five points, refined over three levels."""

from collections.abc import Sequence

import cv2
import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import FIVE_POINTS
from mxfacelm.geometry.patches import LEVELS, cut_patches, patch_rois
from mxfacelm.geometry.pictures import Picture, crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.locators.base import Locator

BOX_SIDE, BOX_RISE = 0.76, 0.075
"""The side of Sun et al.'s face box, and how far its centre lies above the ROI's, in ROI sides."""
WINDOW, SIZE = 1.6, 192
"""Patches are cut from one grey crop, whose side is this many face boxes and this many pixels."""


class CascadeLocator(Locator):
    """Gives x and y of five points, with no confidence and no face score."""

    layout = FIVE_POINTS

    def __init__(self, model: Model) -> None:
        self.graphs = [model.graphs[f"level{i + 1}"] for i in range(len(LEVELS))]

    def levels(self, picture: Picture, boxes: Sequence[Roi]) -> np.ndarray:
        """Return each level's points (3, N, 5, 2) in N of Sun et al.'s face boxes."""
        windows = [box.scaled(WINDOW) for box in boxes]
        greys = [cv2.cvtColor(crop(picture, each, SIZE), cv2.COLOR_RGB2GRAY) for each in windows]
        face = Roi((SIZE - 1) / 2, (SIZE - 1) / 2, SIZE / WINDOW)
        points = np.zeros((len(LEVELS), len(boxes), 5, 2), np.float32)
        for level, patches in enumerate(LEVELS):
            rois = [patch_rois(level, face, last) for last in points[level - 1]]
            inputs = [cut_patches(g, level, r) for g, r in zip(greys, rois, strict=True)]
            outputs = self.graphs[level](np.stack(inputs))[0].reshape(len(boxes), -1, 2)
            net, point = np.transpose([(i, k) for i, p in enumerate(patches) for k in p.points])
            chosen = np.array(rois)[:, net]
            votes = chosen[..., :2] + outputs * chosen[..., 2:3]
            points[level] = np.stack([votes[:, point == k].mean(1) for k in range(5)], 1)
        for i, window in enumerate(windows):
            points[:, i] = window.to_picture((points[:, i] + 0.5) / SIZE - 0.5)
        return points

    def locate(self, picture: Picture, rois: Sequence[Roi]) -> Faces:
        boxes = [roi.lowered(-BOX_RISE * roi.side).scaled(BOX_SIDE) for roi in rois]
        unknown = np.full((len(rois), 5), np.nan, np.float32)
        points = np.dstack([self.levels(picture, boxes)[-1], unknown])
        return Faces(points, unknown[:, 0].copy(), unknown, np.arange(len(rois)))

    def visibility(self, faces: Faces) -> np.ndarray:
        return np.ones(len(faces), np.float32)

    clarity = visibility
