"""The task of Hoang et al.'s networks: one score map for each of the 68 points."""

from typing import Any

import numpy as np
from numpy.random import Generator

from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.training import augment
from mxfacelm.training.data import Arrays, Pictures, Samples, WeightedChoice, face_weight
from mxfacelm.training.losses import Objective, cross_entropy, length
from mxfacelm.training.recipe import COLOUR_SETTINGS, FACE_SETTINGS, Recipe
from mxfacelm.training.task import Data, Task, landmark_error

SETTINGS = FACE_SETTINGS | COLOUR_SETTINGS | {
    "source_weights", "loss", "sigma", "supervise_stages", "pretrained", "mirror", "quantize",
}  # fmt: skip


class FaceSampler:
    """Makes augmented crops (size, size, 3), each with its points (68, 3) in crop coordinates.

    An epoch visits every face once, unless the recipe has `source_weights` to draw them by.
    """

    def __init__(self, samples: Samples, recipe: Recipe, size: int) -> None:
        self.faces = samples.whole_faces(68)
        self.size, self.how, self.pictures = size, recipe.augmentation, Pictures(self.faces)
        weights = recipe.source_weights
        self.choose = weights and WeightedChoice([face_weight(s, weights) for s in self.faces])

    def __len__(self) -> int:
        return len(self.faces)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        index = self.choose(rng) if self.choose else index
        points = np.pad(self.faces[index].xy, ((0, 0), (0, 1)))
        image, (points,), _ = augment.face_crop(
            self.pictures[index], points[None], IBUG_68, self.size, rng, self.how
        )
        return augment.degrade(image, rng, self.how), points.astype(np.float32)


def gaussian_maps(F: Any, points: Tensor, side: int, sigma: float) -> Tensor:
    """Return targets (N, 69, side, side): peaks of 1 at `points` (N, 68, 3), then background."""
    centres = (points.reshape((-1, 3, 1)) + 0.5) * side - 0.5
    away = F.broadcast_sub(centres, F.arange(side).reshape((1, 1, side)))
    x, y, _ = (away.square() / (-2 * sigma**2)).exp().split(axis=1, num_outputs=3)
    peaks = F.broadcast_mul(y.reshape((-1, side, 1)), x).reshape((-1, 68, side, side))
    summed = F.batch_dot(y.reshape((-1, 68, side)), x.reshape((-1, 68, side)), transpose_a=True)
    return F.concat(peaks, (1 - summed).clip(0, 1).reshape((-1, 1, side, side)))


def sigmoid_loss(F: Any, maps: Tensor, targets: Tensor) -> Tensor:
    """Return equation 5, with its missing minus sign: a sum over pixels, and a mean over maps."""
    return cross_entropy(F, maps, targets).reshape((0, 0, -1)).sum(axis=2).mean(axis=1)


def l2_loss(F: Any, maps: Tensor, targets: Tensor) -> Tensor:
    """Return equation 7: the mean over the maps of each one's unsquared distance to its target."""
    return length((maps - targets).reshape((0, 0, -1)), axis=2).mean(axis=1)


class MapsObjective(Objective):
    """Hoang et al.'s loss, on the final maps and, if the recipe says so, on each hourglass's."""

    def __init__(self, net: Network, recipe: Recipe) -> None:
        super().__init__(net)
        self.recipe = recipe

    def hybrid_forward(self, F: Any, images: Tensor, points: Tensor) -> Tensor:
        loss = {"sigmoid": sigmoid_loss, "l2": l2_loss}[self.recipe.loss]
        *stages, final = self.net.all_maps(F, standardize(images))
        size, sigma = self.net.size, self.recipe.sigma
        total = loss(F, final, gaussian_maps(F, points, size // 4, sigma))
        if self.recipe.supervise_stages and stages:
            coarse = gaussian_maps(F, points, size // 8, sigma)
            total = total + sum(loss(F, maps, coarse) for maps in stages)
        return total


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the NME in the paper's crops."""
    sampler = FaceSampler(data.training, recipe, net.size)
    return Task(net, MapsObjective(net, recipe), sampler, landmark_error(net, data, IBUG_68))
