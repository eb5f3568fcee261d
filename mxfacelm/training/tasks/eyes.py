"""The task of the eye network: six points on the lids and the pupil, in a close crop of one eye."""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.eyes import eye_rois
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import crop
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.runtime.gluon_engine import gluon_graph
from mxfacelm.training import augment
from mxfacelm.training.batches import make_batch
from mxfacelm.training.data import Arrays, Samples, WeightedChoice, source_of
from mxfacelm.training.losses import Objective, length
from mxfacelm.training.recipe import COLOUR_SETTINGS, CROP_SETTINGS, Augmentation, Recipe
from mxfacelm.training.task import Data, Task

SETTINGS = CROP_SETTINGS | COLOUR_SETTINGS | {"source_weights", "quantize"}

LIDS = (np.arange(36, 42), IBUG_68.mirror[36:42])
"""The points of the right eye, and their partners in the left eye."""
CONTEXT = 1.5
"""A stored patch is this many crop sides wide, which leaves room to move and turn the crop."""
NARROW_RATIO = 0.15
"""An eye whose aspect ratio is under this is nearly shut."""
NARROW_WEIGHT = 3.0
"""Nearly shut eyes are rare, so they are drawn this many times as often."""


def labels_eyes(face: Sample) -> bool:
    """Return whether a face has its 3-D points, and the 2-D points of at least one whole eye."""
    if len(face.points) != 68 or np.isnan(face.points[:, :2]).any():
        return False
    return any(np.isfinite(face.points_2d[lids]).all() for lids in LIDS)


class EyeSampler:
    """Makes crops of right eyes, and of left eyes mirrored to look like right ones.

    An example is the crop (size, size, 3), its 7 points (7, 2) in crop coordinates, and their
    weights (7,).
    """

    def __init__(self, faces: Samples, recipe: Recipe, size: int) -> None:
        self.size, self.how = size, recipe.augmentation
        self.patches, self.points, weights = [], [], []
        for face in filter(labels_eyes, faces):
            image = face.decode()
            for side, roi in enumerate(eye_rois(face.points, IBUG_68)):
                context = roi.scaled(CONTEXT)
                lids, pupil = face.points_2d[LIDS[side]], face.pupils[side]
                points = context.to_crop(np.vstack([lids, pupil]))
                if np.isnan(points[:6]).any():
                    continue
                patch = crop(image, context, round(min(context.side, 1.3 * CONTEXT * size)))
                self.patches.append(cv2.flip(patch, 1) if side else patch)
                self.points.append(points * (-1 if side else 1, 1))
                starts, ends = points[[1, 2, 0]], points[[5, 4, 3]]
                gaps = np.linalg.norm(starts - ends, axis=1)
                narrow = gaps[0] + gaps[1] < 2 * NARROW_RATIO * gaps[2]
                weight = recipe.source_weights.get(source_of(face), 1)
                weights.append(weight * (NARROW_WEIGHT if narrow else 1))
        if not weights:
            raise Error("the eye network needs faces that have both 3-D and 2-D points")
        self.choose = WeightedChoice(weights)

    def __len__(self) -> int:
        return len(self.patches)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        index, how = self.choose(rng), self.how
        patch, points = self.patches[index], self.points[index]
        # `linear` and `shift` take the stored patch's crop coordinates to those of the new crop.
        dx, dy, zoom, wider, turn = rng.standard_normal(5).clip(-2.5, 2.5).tolist()
        angle, aspect = math.radians(turn * how.rotation), math.exp(wider * how.stretch)
        cos, sin = math.cos(angle), math.sin(angle)
        linear = np.array([[cos * aspect, -sin], [sin * aspect, cos]])
        linear *= CONTEXT * math.exp(zoom * how.zoom)
        shift = how.shift * np.array([dx, dy])
        pixels = linear * self.size / len(patch)
        origin = (shift + 0.5) * self.size - 0.5 - pixels.sum(1) * (len(patch) - 1) / 2
        matrix = np.hstack([pixels, origin[:, None]])
        image = cv2.warpAffine(patch, matrix, (self.size,) * 2, borderMode=cv2.BORDER_REPLICATE)

        points = (points @ linear.T + shift).astype(np.float32)
        weights = np.array([1, 1, 1, 1, 1, 1, 3], np.float32)
        if math.isnan(points[6, 0]):  # A pupil that is covered or unlabelled tends to the middle.
            points[6], weights[6] = points[:6].mean(0), 0.03
        return augment.degrade(image, rng, how), points, weights


class EyeObjective(Objective):
    """The mean distance to the labels in percent of the crop, and the error in the lids' gap."""

    def hybrid_forward(self, F: Any, images: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        miss = 100 * (self.net(standardize(images)) - truth)
        outer, inner = (
            length(miss.slice_axis(1, upper, upper + 1) - miss.slice_axis(1, lower, lower + 1), 2)
            for upper, lower in ((1, 5), (2, 4))
        )
        return (length(miss, axis=2) * weights).mean(axis=1) + 0.25 * (outer + inner).sum(axis=1)


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the mean distance in percent of the crop."""
    sampler = EyeSampler(data.training.faces(68), recipe, net.size)
    held_out = data.held_out.partition(labels_eyes)[1]
    plain = replace(
        recipe, source_weights={}, augmentation=Augmentation(0, 0.03, 0.03, colour=0, blur=0)
    )

    def validate() -> float:
        if not held_out:
            return math.nan
        images, truth, weights = make_batch(EyeSampler(held_out, plain, net.size), range(2048), 0)
        errors = 100 * np.linalg.norm(gluon_graph(net)(images)[0] - truth, axis=2)
        return float(np.average(errors, weights=weights))

    return Task(net, EyeObjective(net), sampler, validate)
