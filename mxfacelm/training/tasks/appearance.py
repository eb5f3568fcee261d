"""The task of the appearance network: to pair two views of a face among those of other faces.

Most faces have only one photo, so their second view is made up: it is mirrored, warped towards
another pose and expression, lit anew and partly covered.
"""

import math
from collections import defaultdict
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.runtime.gluon_engine import gluon_graph
from mxfacelm.tracking.appearance import THUMBNAIL_SIDE, unit_vectors
from mxfacelm.training import augment, occluders
from mxfacelm.training.batches import make_batch
from mxfacelm.training.data import Arrays, Samples, WeightedChoice, source_of
from mxfacelm.training.losses import Objective, length
from mxfacelm.training.recipe import COLOUR_SETTINGS, Recipe
from mxfacelm.training.task import Data, Task

SETTINGS = COLOUR_SETTINGS | {
    "augmentation.rotation", "augmentation.shift", "augmentation.zoom", "augmentation.occlusion",
    "source_weights", "person_sources", "quantize",
}  # fmt: skip

CONTEXT = 1.6
"""A stored patch is this many thumbnail sides wide, which leaves room to move and warp a view."""
MORPH = 0.5
"""The largest share of the way by which a view is warped towards another face's shape."""
WARP_CELLS, WARP_REACH = 8, 0.07
"""The side of a warp's grid, and how far a landmark pulls at it, in sides of the patch."""
SHADING = 0.2
"""The standard deviation of the logarithm of the light on each ninth of a view."""
TEMPERATURE = 0.1
"""What cosine similarities are divided by before the softmax."""


def _grid(side: int) -> np.ndarray:
    """Return the crop coordinates (side, side, 2) of the centres of a crop's pixels."""
    steps = (np.arange(side, dtype=np.float32) + 0.5) / side - 0.5
    return np.dstack(np.meshgrid(steps, steps))


class PairSampler:
    """Makes examples (2, size, size, 3), each of which is two views of one person."""

    def __init__(self, faces: Samples, recipe: Recipe, size: int) -> None:
        self.size, self.how = size, recipe.augmentation
        self.pixels, self.cells = _grid(size), _grid(WARP_CELLS).reshape(-1, 2)
        self.patches, self.shapes, self.photos, weights = [], [], [], []
        people = defaultdict(list)
        for i, face in enumerate(faces):
            context = IBUG_68.upright_roi(face.xy).scaled(THUMBNAIL_SIDE * CONTEXT)
            self.patches.append(crop(face.decode(), context, round(CONTEXT * size)))
            self.shapes.append(context.to_crop(face.xy))
            person = face.group if source_of(face) in recipe.person_sources else i
            people[person].append(i)
            self.photos.append(people[person])
            weights.append(recipe.source_weights.get(source_of(face), 1))
        self.choose = WeightedChoice(weights)

    def __len__(self) -> int:
        return len(self.patches)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        index = self.choose(rng)
        other = self.photos[index][rng.integers(len(self.photos[index]))]
        return (np.array([self.view(index, rng), self.view(other, rng)]),)

    def view(self, index: int, rng: Generator) -> np.ndarray:
        """Return a random thumbnail (size, size, 3) of a face."""
        how, size, patch, shape = self.how, self.size, self.patches[index], self.shapes[index]
        stranger = rng.integers(len(self))
        pull = MORPH * rng.random() * (self.shapes[stranger] - shape)
        roi = Roi(0, 0, 1 / CONTEXT, math.radians(rng.normal(0, how.rotation)))
        roi = augment.jitter(roi, rng, how.shift, how.zoom)
        points = roi.to_crop(shape + pull)
        # Each cell goes back by the mean pull of the landmarks near it.
        squares = (points**2).sum(1) - 2 * self.cells @ points.T + (self.cells**2).sum(1)[:, None]
        shares = np.exp(squares / (-2 * (CONTEXT * WARP_REACH) ** 2)) + 1e-9
        back = (shares @ pull / shares.sum(1, keepdims=True)).reshape(WARP_CELLS, WARP_CELLS, 2)
        sources = roi.to_picture(self.pixels) - cv2.resize(back, (size, size))
        x, y = ((sources + 0.5) * len(patch) - 0.5).astype(np.float32).transpose(2, 0, 1)
        image = cv2.remap(patch, x, y, cv2.INTER_LINEAR)
        if rng.random() < how.occlusion:
            scenery = np.ascontiguousarray(self.patches[stranger][:size, :size])
            occluders.patch(image, points, scenery, rng)
        light = np.exp(SHADING * rng.random() * 2 * rng.standard_normal((3, 3), np.float32))
        image = cv2.convertScaleAbs(image * cv2.resize(light, (size, size))[..., None])
        return augment.degrade(cv2.flip(image, 1) if rng.random() < 0.5 else image, rng, how)


class ContrastiveObjective(Objective):
    """InfoNCE (van den Oord et al.): each view must pick its partner out of the whole batch."""

    def __init__(self, net: Network) -> None:
        super().__init__(net)
        self.width = net.descriptors.weight.shape[0]

    def hybrid_forward(self, F: Any, pairs: Tensor) -> Tensor:
        size, width = self.net.size, self.width
        raw = self.net(standardize(pairs.reshape((-1, size, size, 3))))
        units = F.broadcast_div(raw, length(raw, 1).reshape((-1, 1))).reshape((-1, 2, width))
        first, second = (units.slice_axis(1, i, i + 1).reshape((1, -1, width)) for i in (0, 1))
        odds = F.exp(F.batch_dot(first, second, transpose_b=True) / TEMPERATURE)
        totals = F.log(odds.sum(axis=1) * odds.sum(axis=2)) / 2
        return (totals - (first * second).sum(axis=2) / TEMPERATURE).reshape((-1,))


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task.

    Its validation error is the percentage of pairs that lie farther apart than the closest
    hundredth of all pairs of strangers.
    """
    sampler = PairSampler(data.training.whole_faces(68), recipe, net.size)
    held_out = data.held_out.partition(lambda s: len(s.xy) == 68 and np.isfinite(s.xy).all())[1]

    def validate() -> float:
        if not held_out:
            return math.nan
        (pairs,) = make_batch(PairSampler(held_out, recipe, net.size), range(1024), 0)
        units = unit_vectors(gluon_graph(net)(pairs.reshape(-1, *pairs.shape[2:]))[0])
        similarities = units[::2] @ units[1::2].T
        strangers = similarities[~np.eye(len(pairs), dtype=bool)]
        return 100 * float(np.mean(similarities.diagonal() < np.quantile(strangers, 0.99)))

    return Task(net, ContrastiveObjective(net), sampler, validate)
