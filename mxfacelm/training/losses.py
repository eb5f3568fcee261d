"""Losses. Each objective takes what its sampler gives, and returns one loss per example."""

from typing import Any

import numpy as np

from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.nets.compat import HybridBlock
from mxfacelm.training.recipes import Recipe

GAPS = ((37, 41), (38, 40), (43, 47), (44, 46), (61, 67), (62, 66), (63, 65))
"""Points that face each other across the eyelids and the lips."""


def cross_entropy(F: Any, logits: Tensor, targets: Tensor) -> Tensor:
    """-(p·log p̂ + (1 - p)·log(1 - p̂)) for p̂ = sigmoid(logits), element by element."""
    return F.Activation(logits, act_type="softrelu") - logits * targets


def length(vectors: Tensor, axis: int | tuple[int, ...]) -> Tensor:
    """The Euclidean norm, with a gradient at 0."""
    return (vectors.square().sum(axis=axis) + 1e-9).sqrt()


def gaussian_maps(F: Any, points: Tensor, side: int, sigma: float) -> Tensor:
    """Targets (N, 69, side, side): peaks of 1 at `points` (N, 68, 3), then the background."""
    centres = (points.reshape((-1, 3, 1)) + 0.5) * side - 0.5
    away = F.broadcast_sub(centres, F.arange(side).reshape((1, 1, side)))
    x, y, _ = (away.square() / (-2 * sigma**2)).exp().split(axis=1, num_outputs=3)
    peaks = F.broadcast_mul(y.reshape((-1, side, 1)), x).reshape((-1, 68, side, side))
    summed = F.batch_dot(y.reshape((-1, 68, side)), x.reshape((-1, 68, side)), transpose_a=True)
    return F.concat(peaks, (1 - summed).clip(0, 1).reshape((-1, 1, side, side)))


def sigmoid_loss(F: Any, maps: Tensor, targets: Tensor) -> Tensor:
    """Eq. 5, with its minus sign: summed over pixels, averaged over maps."""
    return cross_entropy(F, maps, targets).reshape((0, 0, -1)).sum(axis=2).mean(axis=1)


def l2_loss(F: Any, maps: Tensor, targets: Tensor) -> Tensor:
    """Eq. 7: each map's unsquared norm, averaged over maps."""
    return length((maps - targets).reshape((0, 0, -1)), axis=2).mean(axis=1)


class Objective(HybridBlock):
    """A network and its loss, as one graph."""

    def __init__(self, net: Network, recipe: Recipe) -> None:
        super().__init__()
        self.net, self.recipe = net, recipe


class MapsObjective(Objective):
    """Hoang et al.'s loss, on the final maps and, if the recipe says so, on each stage's."""

    def hybrid_forward(self, F: Any, images: Tensor, points: Tensor) -> Tensor:
        loss = {"sigmoid": sigmoid_loss, "l2": l2_loss}[self.recipe.loss]
        *stages, final = self.net.all_maps(F, standardize(images))
        size, sigma = self.net.size, self.recipe.sigma
        total = loss(F, final, gaussian_maps(F, points, size // 4, sigma))
        if self.recipe.supervise_stages:
            coarse = gaussian_maps(F, points, size // 8, sigma)
            total = total + sum(loss(F, maps, coarse) for maps in stages)
        return total


class PointsObjective(Objective):
    """NME in percent, plus terms for z, the gaps of lids and lips, confidence and the score."""

    def __init__(self, net: Network, recipe: Recipe) -> None:
        super().__init__(net, recipe)
        upper, lower = np.eye(68, dtype=np.float32)[np.transpose(GAPS)]
        self.gaps = self.params.get_constant("gaps", upper - lower)

    def hybrid_forward(
        self, F: Any, images: Tensor, truth: Tensor, visible: Tensor, weights: Tensor, gaps: Tensor
    ) -> Tensor:
        points, confidence, score = self.net(standardize(images))
        per_size, per_depth, is_face = (weights.slice_axis(1, i, i + 1) for i in range(3))
        miss = 100 * (points - truth).transpose((0, 2, 1))
        xy, z = miss.slice_axis(1, 0, 2), miss.slice_axis(1, 2, 3)
        errors = F.broadcast_mul(length(xy, axis=1), per_size)
        depth = F.broadcast_mul(length(z, axis=1), per_depth)
        opening = F.FullyConnected(xy, gaps, num_hidden=len(GAPS), no_bias=True, flatten=False)
        opening = F.broadcast_mul(length(opening, axis=1), per_size)
        good = F.stop_gradient(visible * F.sigmoid(5 - errors))
        doubt = F.broadcast_mul(cross_entropy(F, confidence, good), per_size > 0)
        per_point = (errors + 0.3 * depth + 1.5 * doubt).mean(axis=1)
        return per_point + 0.15 * opening.mean(axis=1) + 2 * cross_entropy(F, score, is_face).sum(1)


class DetectorObjective(Objective):
    """A focal loss on each cell's score, and L1 on the offset and log size near faces."""

    def hybrid_forward(self, F: Any, images: Tensor, targets: Tensor) -> Tensor:
        cells = self.net(standardize(images))
        logit, face = cells.slice_axis(1, 0, 1), targets.slice_axis(1, 0, 1)
        focal = (F.sigmoid(logit) - face).square() * cross_entropy(F, logit, face)
        miss = (cells.slice_axis(1, 1, 4) - targets.slice_axis(1, 1, 4)).abs()
        miss = F.broadcast_mul(miss, targets.slice_axis(1, 5, 6))
        return (focal * targets.slice_axis(1, 4, 5)).sum(axis=(1, 2, 3)) + miss.sum(axis=(1, 2, 3))


class CascadeObjective(Objective):
    """Cai et al., section 3.2.2: squared error. No two of the 23 networks share a term."""

    def hybrid_forward(self, F: Any, *arrays: Tensor) -> Tensor:
        outputs = self.net(*(standardize(patches) for patches in arrays[:3]))
        pairs = zip(outputs, arrays[3:], strict=True)
        return sum((output - target).square().sum(axis=1) for output, target in pairs)
