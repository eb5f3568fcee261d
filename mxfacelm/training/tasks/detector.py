"""The task of the default detector: what each cell of a window should say."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.training import augment
from mxfacelm.training.data import Arrays
from mxfacelm.training.losses import Objective, cross_entropy
from mxfacelm.training.recipe import COLOUR_SETTINGS, Recipe
from mxfacelm.training.task import Data, Task, detection_error, load_teacher
from mxfacelm.training.windows import SIDES, WINDOW, Windows, scene_faces

SETTINGS = COLOUR_SETTINGS | {
    "augmentation.any_roll", "augmentation.occlusion", "source_weights", "teacher", "quantize",
}  # fmt: skip

ROI_WEIGHTS = (1.5, 1.5, 1.0, 0.3, 0.3)
"""The loss's weights on an ROI's x, y, log side, cosine and sine."""
STRIDE = 8
_CENTRES = np.arange(WINDOW // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2


def cell_targets(faces: np.ndarray) -> np.ndarray:
    """Return the targets (8, H, W) of a window's cells, for its faces (M, 5).

    A cell's targets are the six values of `LiteDetector`, with 1 or 0 for the logit, and then the
    weight of the first target and the weight of the other five.

    A cell belongs to the face whose centre is nearest in face sides. Cells at the centre are
    positive, a ring around them is ignored, and every face has about the same total weight.
    """
    targets = np.zeros((8, len(_CENTRES), len(_CENTRES)), np.float32)
    targets[6] = 1
    if len(faces):
        columns = faces.astype(np.float32).T
        x, y, side = columns[:3, :, None, None]
        reach = np.maximum(0.18 * side, 0.6 * STRIDE)
        distances = np.maximum(np.abs(x - _CENTRES), np.abs(y - _CENTRES[:, None])) / reach
        nearest, distance = distances.argmin(0), distances.min(0)
        x, y, side, angle, trust = columns[:, nearest]
        learned = (side >= SIDES[0] - 1) & (side <= SIDES[1] * 1.3)
        positive, near = (distance <= 1) & learned, distance <= 1.8
        share = 1 / np.maximum(np.bincount(nearest[positive], minlength=len(faces)), 1)[nearest]
        targets[0] = positive
        targets[1:4] = (x - _CENTRES) / side, (y - _CENTRES[:, None]) / side, np.log(side / 32)
        targets[4:6] = np.cos(angle), np.sin(angle)
        targets[6] = np.where(positive, 3 * share, ~near)
        targets[7] = trust * share * learned * (positive + 0.2 * near)
    return targets


class WindowSampler:
    """Makes mirrored and degraded windows (WINDOW, WINDOW, 3), each with its `cell_targets`."""

    def __init__(self, windows: Windows) -> None:
        self.windows = windows

    def __len__(self) -> int:
        return len(self.windows.points)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        image, faces = self.windows(rng)
        if rng.random() < 0.5:
            image = cv2.flip(image, 1)
            faces = faces * (-1, 1, 1, -1, 1) + (WINDOW - 1, 0, 0, 0, 0)
        return augment.degrade(image, rng, self.windows.how), cell_targets(faces)


class DetectorObjective(Objective):
    """A focal loss on each cell's score, and an L1 loss on the ROI near faces."""

    def hybrid_forward(self, F: Any, images: Tensor, targets: Tensor) -> Tensor:
        cells = self.net(standardize(images))
        logit, face = cells.slice_axis(1, 0, 1), targets.slice_axis(1, 0, 1)
        loss = (F.sigmoid(logit) - face).square() * cross_entropy(F, logit, face)
        loss = loss * targets.slice_axis(1, 6, 7)
        for channel, weight in enumerate(ROI_WEIGHTS[: self.net.channels - 1], 1):
            ours, theirs = (each.slice_axis(1, channel, channel + 1) for each in (cells, targets))
            loss = loss + weight * (ours - theirs).abs() * targets.slice_axis(1, 7, 8)
        return loss.sum(axis=(1, 2, 3))


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the percentage of faces that the detector misses."""
    portraits, scenes = data.training.whole_faces(68), data.training.with_points(0)
    if not scenes:
        raise Error("the detector learns from scenes: add a record set of WIDER FACE")
    faces = scene_faces(scenes, load_teacher(recipe.teacher) if recipe.teacher else None)
    sampler = WindowSampler(Windows(portraits, scenes, faces, recipe))
    return Task(net, DetectorObjective(net), sampler, detection_error(net, data))
