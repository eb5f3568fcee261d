"""Runs the cascade of Cai et al., section 2.1: five points, refined over three levels."""

import cv2
import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry import Picture, crop, from_crop
from mxfacelm.geometry.patches import LEVELS, cut_patches, patch_squares
from mxfacelm.runtime.model import Model

BOX_SIDE, BOX_RISE = 0.76, 0.075
"""The face box of Sun et al.: its side, and its centre's rise, in sides of the paper's crop."""
SURROUNDINGS, SIZE = 1.6, 192
"""Patches are cut from one grey crop of this many face boxes and pixels."""


class CascadeLocator:
    num_points = 5
    robust = False

    def __init__(self, model: Model) -> None:
        self.graphs = [model.graphs[f"level{i + 1}"] for i in range(len(LEVELS))]

    def levels(self, picture: Picture, boxes: np.ndarray) -> np.ndarray:
        """Each level's points (3, N, 5, 2), for face boxes given as squares (N, 4)."""
        around = boxes * (1, 1, SURROUNDINGS, 1)
        greys = [cv2.cvtColor(crop(picture, each, SIZE), cv2.COLOR_RGB2GRAY) for each in around]
        face = np.array([(SIZE - 1) / 2, (SIZE - 1) / 2, SIZE / SURROUNDINGS, 0])
        points = np.zeros((len(LEVELS), len(boxes), 5, 2), np.float32)
        for level, patches in enumerate(LEVELS):
            squares = [patch_squares(level, face, last) for last in points[level - 1]]
            inputs = [cut_patches(g, level, s) for g, s in zip(greys, squares, strict=True)]
            outputs = self.graphs[level](np.stack(inputs))[0].reshape(len(boxes), -1, 2)
            net, point = np.transpose([(i, k) for i, p in enumerate(patches) for k in p.points])
            chosen = np.array(squares)[:, net]
            votes = chosen[..., :2] + outputs * chosen[..., 2:3]
            points[level] = np.stack([votes[:, point == k].mean(1) for k in range(5)], 1)
        for i, square in enumerate(around):
            points[:, i] = from_crop((points[:, i] + 0.5) / SIZE - 0.5, square)
        return points

    def __call__(self, picture: Picture, squares: np.ndarray, quick: bool = False) -> Faces:
        boxes = squares * (1, 1, BOX_SIDE, 1)
        boxes[:, 0] += BOX_RISE * squares[:, 2] * np.sin(squares[:, 3])
        boxes[:, 1] -= BOX_RISE * squares[:, 2] * np.cos(squares[:, 3])
        unknown = np.full((len(squares), 5), np.nan, np.float32)
        points = np.dstack([self.levels(picture, boxes)[-1], unknown])
        return Faces(points, unknown[:, 0], unknown, np.arange(len(squares)))
