"""The task of the default detector: windows of scenes, and what each of their cells should say."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.training import augment
from mxfacelm.training.data import Arrays, Pictures, Samples, WeightedChoice, face_weight
from mxfacelm.training.losses import Objective, cross_entropy
from mxfacelm.training.recipe import COLOUR_SETTINGS, Recipe
from mxfacelm.training.scenery import background_rois
from mxfacelm.training.task import Data, Task, detection_error

SETTINGS = COLOUR_SETTINGS | {"source_weights", "quantize"}

WINDOW = 160
STRIDE = 8
SIDES = (12.0, 150.0)
"""The least and greatest side of a face's ROI that is learned, in pixels. Others are ignored."""

_CENTRES = np.arange(WINDOW // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2


def cell_targets(faces: np.ndarray) -> np.ndarray:
    """Return the targets (6, H, W) of a window's cells, for faces (M, 3) given as x, y and side.

    A cell's targets are whether it is a face's centre, the dx, dy and log size of that face, the
    weight of the first target, and the weight of the other three.

    A cell belongs to the face whose centre is nearest in face sides. Cells at the centre are
    positive, a ring around them is ignored, and every face has about the same total weight.
    """
    targets = np.zeros((6, len(_CENTRES), len(_CENTRES)), np.float32)
    targets[4] = 1
    if len(faces):
        x, y, side = faces.astype(np.float32).T[..., None, None]
        reach = np.maximum(0.18 * side, 0.6 * STRIDE)
        distances = np.maximum(np.abs(x - _CENTRES), np.abs(y - _CENTRES[:, None])) / reach
        nearest, distance = distances.argmin(0), distances.min(0)
        x, y, side = faces.T[:, nearest]
        learned = (side >= SIDES[0] - 1) & (side <= SIDES[1] * 1.3)
        positive, near = (distance <= 1) & learned, distance <= 1.8
        share = 1 / np.maximum(np.bincount(nearest[positive], minlength=len(faces)), 1)[nearest]
        targets[0] = positive
        targets[1:4] = (x - _CENTRES) / side, (y - _CENTRES[:, None]) / side, np.log(side / 32)
        targets[4] = np.where(positive, 3 * share, ~near)
        targets[5] = share * learned * (positive + 0.2 * near)
    return targets


class WindowSampler:
    """Makes windows (WINDOW, WINDOW, 3) of scenes, each with its `cell_targets`.

    Scenes have few large or strongly turned faces, so labelled faces are pasted in. Patches of
    background are pasted too, because otherwise the seam would give the face away.
    """

    def __init__(self, samples: Samples, recipe: Recipe) -> None:
        self.how, self.faces, scenes = (
            recipe.augmentation,
            samples.whole_faces(68),
            samples.with_points(0),
        )
        if not scenes:
            raise Error("the detector learns from scenes: add a record set of WIDER FACE")
        self.portraits, self.scenes = Pictures(self.faces), Pictures(scenes)
        self.boxes = [scene.boxes for scene in scenes]
        self.choose_face = WeightedChoice(
            [face_weight(s, recipe.source_weights) for s in self.faces]
        )
        # Crowds are drawn more often than scenes with one face, but not in proportion.
        self.choose_scene = WeightedChoice([10 + min(len(boxes), 30) for boxes in self.boxes])

    def __len__(self) -> int:
        return len(self.faces)

    def scene_window(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a window, which is often near a face, and its faces (M, 3) as x, y and side."""
        index = self.choose_scene(rng)
        image = self.scenes[index]
        rois = np.array([Roi.of_head_box(box) for box in self.boxes[index]]).reshape(-1, 4)
        x, y = rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        span = image.shape[1] * math.exp(rng.uniform(-2.1, 0))
        if len(rois) and rng.random() < 0.6:
            x, y, side, _ = rois[rng.integers(len(rois))]
            span = side * WINDOW / math.exp(rng.uniform(*np.log(SIDES)) - 0.3 * rng.random())
            span = min(max(span, image.shape[1] / 8), 1.5 * image.shape[1])
            x, y = (x, y) + span * rng.uniform(-0.45, 0.45, 2)
        window = Roi(x, y, span, rng.normal(0, rng.choice([0, 0.1, 0.4])))
        centres = window.to_crop(rois[:, :2])
        faces = WINDOW * np.c_[centres + 0.5 - 0.5 / WINDOW, rois[:, 2] / span]
        return crop(image, window, WINDOW), faces[np.abs(centres).max(1, initial=0) < 0.6]

    def paste(self, image: np.ndarray, faces: np.ndarray, rng: Generator) -> np.ndarray:
        """Paste a face or some background into the window. Return the faces that now show."""
        side = math.exp(rng.uniform(*np.log(SIDES))) if rng.random() < 0.6 else rng.uniform(40, 180)
        extent = int(side * rng.uniform(0.85, 1.25))
        left, top = (rng.uniform(0.1, 0.9, 2) * WINDOW - extent / 2).astype(int)
        centre = np.array([left, top]) + (extent - 1) / 2
        away = np.abs(faces[:, :2] - centre).max(1, initial=0)
        if (np.abs(away - extent / 2) < 0.3 * faces[:, 2]).any():
            return faces  # The patch would hide half of a face.
        faces, index = faces[away > extent / 2], self.choose_scene(rng)
        rois = rng.random() < 0.25 and background_rois(
            self.scenes[index].shape, self.boxes[index], rng
        )
        if rois:
            patch = crop(self.scenes[index], rois[0], extent)
        else:
            index = self.choose_face(rng)
            roi = Roi.of_points(self.faces[index].xy, rng.normal(0, rng.choice([0.15, 0.15, 0.6])))
            patch = crop(self.portraits[index], roi.scaled(extent / side), extent)
            faces = np.r_[faces, [[*centre, side]]]
        part = image[max(top, 0) : top + extent, max(left, 0) : left + extent]
        part[:] = patch[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]]
        return faces

    def __call__(self, index: int, rng: Generator) -> Arrays:
        image, faces = self.scene_window(rng)
        if rng.random() < 0.55:
            faces = self.paste(image, faces, rng)
        if rng.random() < 0.5:
            image, faces = cv2.flip(image, 1), faces * (-1, 1, 1) + (WINDOW - 1, 0, 0)
        return augment.degrade(image, rng, self.how), cell_targets(faces)


class DetectorObjective(Objective):
    """A focal loss on each cell's score, and an L1 loss on the offset and log size near faces."""

    def hybrid_forward(self, F: Any, images: Tensor, targets: Tensor) -> Tensor:
        cells = self.net(standardize(images))
        logit, face = cells.slice_axis(1, 0, 1), targets.slice_axis(1, 0, 1)
        focal = (F.sigmoid(logit) - face).square() * cross_entropy(F, logit, face)
        miss = (cells.slice_axis(1, 1, 4) - targets.slice_axis(1, 1, 4)).abs()
        miss = F.broadcast_mul(miss, targets.slice_axis(1, 5, 6))
        return (focal * targets.slice_axis(1, 4, 5)).sum(axis=(1, 2, 3)) + miss.sum(axis=(1, 2, 3))


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the percentage of faces that the detector misses."""
    sampler = WindowSampler(data.training, recipe)
    return Task(net, DetectorObjective(net), sampler, detection_error(net, data))
