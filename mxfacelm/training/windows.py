"""Training examples for the `lite` detector: windows of scenes, and what each cell should say."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry import crop, head_squares, square_of_points, to_crop
from mxfacelm.training import augment
from mxfacelm.training.data import Arrays
from mxfacelm.training.recipes import Recipe
from mxfacelm.training.samplers import LiteSampler

WINDOW = 160
STRIDE = 8
SIDES = (12.0, 150.0)
"""The sides of the faces' squares that are learned, in pixels. Others are ignored."""

_CENTRES = np.arange(WINDOW // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2


def cell_targets(faces: np.ndarray) -> np.ndarray:
    """For faces (M, 3) x, y, side: per cell [is a face, dx, dy, log size, 2 weights], (6, H, W).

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


class WindowSampler(LiteSampler):
    """Gives (window, cell targets). Labelled faces are pasted in: scenes have few large or
    strongly turned ones. So are patches without a face, or the seam would give the face away.
    """

    def __init__(self, samples: Sequence[Sample], recipe: Recipe) -> None:
        super().__init__(samples, recipe, 64)
        self.how = replace(self.how, blur=0.08)

    def scene_window(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A window, often near a face, and the faces (M, 3) in its pixels."""
        scene = self.scenes[rng.integers(len(self.scenes))]
        if self.boxed and rng.random() < 0.3:
            scene = self.boxed[rng.integers(len(self.boxed))][0]
        image, squares = self.pictures[scene], head_squares(scene.boxes)
        x, y = rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        span = image.shape[1] * math.exp(rng.uniform(-2.1, 0))
        if len(squares) and rng.random() < 0.6:
            x, y, side, _ = squares[rng.integers(len(squares))]
            span = side * WINDOW / math.exp(rng.uniform(*np.log(SIDES)) - 0.3 * rng.random())
            span = min(max(span, image.shape[1] / 8), 1.5 * image.shape[1])
            x, y = (x, y) + span * rng.uniform(-0.45, 0.45, 2)
        window = np.array([x, y, span, rng.normal(0, rng.choice([0, 0.1, 0.4]))])
        centres = to_crop(squares[:, :2], window)
        faces = WINDOW * np.c_[centres + 0.5 - 0.5 / WINDOW, squares[:, 2] / span]
        return crop(image, window, WINDOW), faces[np.abs(centres).max(1, initial=0) < 0.6]

    def paste(self, image: np.ndarray, faces: np.ndarray, index: int, rng: Generator) -> np.ndarray:
        """Paste a face or a decoy into the window, in place. Returns the faces that now show."""
        side = math.exp(rng.uniform(*np.log(SIDES))) if rng.random() < 0.6 else rng.uniform(40, 180)
        extent = int(side * rng.uniform(0.85, 1.25))
        left, top = (rng.uniform(0.1, 0.9, 2) * WINDOW - extent / 2).astype(int)
        centre = np.array([left, top]) + (extent - 1) / 2
        away = np.abs(faces[:, :2] - centre).max(1, initial=0)
        if (np.abs(away - extent / 2) < 0.3 * faces[:, 2]).any():
            return faces  # it would leave half a face
        faces = faces[away > extent / 2]
        if rng.random() < 0.25:
            patch = cv2.resize(self.background(rng), (extent, extent))
        else:
            picture, points = self.pick(index, rng)
            square = square_of_points(points, rng.normal(0, rng.choice([0.15, 0.15, 0.6])))
            patch = crop(picture, square * (1, 1, extent / side, 1), extent)
            faces = np.r_[faces, [[*centre, side]]]
        part = image[max(top, 0) : top + extent, max(left, 0) : left + extent]
        part[:] = patch[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]]
        return faces

    def __call__(self, index: int, rng: Generator) -> Arrays:
        image, faces = self.scene_window(rng)
        if rng.random() < 0.55:
            faces = self.paste(image, faces, index, rng)
        if rng.random() < 0.5:
            image, faces = cv2.flip(image, 1), faces * (-1, 1, 1) + (WINDOW - 1, 0, 0)
        return augment.degrade(image, rng, self.how), cell_targets(faces)
