"""The task of Cai et al.'s cascade: 23 small networks that each see one patch of a face."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import FIVE_POINTS
from mxfacelm.geometry.patches import LEVELS, TRAINING_SHIFTS, cut_patches, patch_rois
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.training.data import Arrays, Pictures, Samples
from mxfacelm.training.losses import Objective
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.task import Data, Task, landmark_error

SETTINGS: set[str] = set()


class CascadeSampler:
    """Shows each face turned by 0° and ±5°, and mirrored (Cai et al., section 3.2.1).

    An example is each level's patches, followed by each level's targets in crop coordinates.
    """

    def __init__(self, samples: Samples) -> None:
        self.faces = samples.whole_faces(5)
        if not all(len(face.boxes) for face in self.faces):
            raise Error("the cascade learns in face boxes, and some of these faces have none")
        self.pictures = Pictures(self.faces)

    def __len__(self) -> int:
        return 6 * len(self.faces)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        sample = self.faces[index // 6]
        grey, points = cv2.cvtColor(self.pictures[index // 6], cv2.COLOR_RGB2GRAY), sample.xy
        x0, y0, x1, y1 = sample.boxes[0].tolist()
        face = Roi((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, math.radians(5 * (index % 3 - 1)))
        if index % 2:
            right = grey.shape[1] - 1
            grey, face = cv2.flip(grey, 1), face._replace(x=right - face.x)
            points = FIVE_POINTS.mirrored(points) + (right, 0)
        patches, targets = [], []
        for level, shift in enumerate(TRAINING_SHIFTS):
            rois = patch_rois(level, face, points)
            rois = [roi.moved(*face.side * rng.uniform(-shift, shift, 2)) for roi in rois]
            patches.append(cut_patches(grey, level, rois))
            pairs = zip(LEVELS[level], rois, strict=True)
            each = [roi.to_crop(points[list(patch.points)]) for patch, roi in pairs]
            targets.append(np.concatenate(each, axis=None, dtype=np.float32))
        return *patches, *targets


class CascadeObjective(Objective):
    """The squared error (Cai et al., section 3.2.2). No two of the networks share a term."""

    def hybrid_forward(self, F: Any, *arrays: Tensor) -> Tensor:
        outputs = self.net(*(standardize(patches) for patches in arrays[:3]))
        pairs = zip(outputs, arrays[3:], strict=True)
        return sum((output - target).square().sum(axis=1) for output, target in pairs)


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the mean distance in percent of the box's width."""
    validate = landmark_error(net, data, FIVE_POINTS)
    return Task(net, CascadeObjective(net), CascadeSampler(data.training), validate)
