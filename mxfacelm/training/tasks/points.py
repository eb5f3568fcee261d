"""The task of `lite` and `accurate`: 3-D and 2-D points, their confidence, and the face score."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.geometry.boxes import box_sizes, tight_boxes
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import crop
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.training import augment, occluders
from mxfacelm.training.data import Arrays, Pictures, WeightedChoice, face_weight, source_of
from mxfacelm.training.labels import NOTES, complete_labels
from mxfacelm.training.losses import Objective, cross_entropy, length
from mxfacelm.training.recipe import COLOUR_SETTINGS, FACE_SETTINGS, Recipe
from mxfacelm.training.scenery import Scenery
from mxfacelm.training.task import Data, Task, landmark_error
from mxfacelm.vision.detectors import make_detector

SETTINGS = FACE_SETTINGS | COLOUR_SETTINGS | {
    "augmentation.occlusion", "augmentation.border", "source_weights", "corrected_sources",
    "hard_negatives", "eyes", "mirror", "quantize",
}  # fmt: skip

GAPS = ((37, 41), (38, 40), (43, 47), (44, 46), (61, 67), (62, 66), (63, 65))
"""The points that face each other across the eyelids and the lips."""
HARD_NEGATIVE, BACKGROUND, MISPLACED, UNLABELLED_FACE = np.cumsum(
    [0.06, 0.02, 0.035, 0.055]
).tolist()
"""The examples that teach only the face score, as running totals of their shares."""


class PointsSampler:
    """Makes crops of labelled faces, and some that only teach the face score. An example is:

    - the crop (size, size, 3);
    - its 3-D and 2-D points (2, K, 3) in crop coordinates;
    - their `NOTES` (K, 6), with the weights of distances divided by the face's size;
    - the chance (1,) that the crop frames an upright face;
    - a 1 for the face's source among the recipe's `corrected_sources`, and 0 for the others;
    - the head's right, down and forward axes (3, 2) as the crop shows them.
    """

    def __init__(self, data: Data, recipe: Recipe, scenery: Scenery) -> None:
        faces = data.training.faces(len(data.layout))
        self.layout, self.how, self.scenery = data.layout, recipe.augmentation, scenery
        self.pictures = Pictures(faces)
        sources, weights = zip(
            *((source_of(face), face_weight(face, recipe.source_weights)) for face in faces),
            strict=True,
        )
        self.choose = WeightedChoice(weights)
        corrected = np.array(recipe.corrected_sources or [""])
        self.sources = (np.array(sources)[:, None] == corrected).astype(np.float32)
        self.labels = complete_labels(faces, self.layout, standard=~self.sources.any(1))

    def __len__(self) -> int:
        return len(self.sources)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        index, kind, scenery = self.choose(rng), rng.random(), self.scenery
        image, points, mirrored = augment.face_crop(
            self.pictures[index],
            self.labels.points[index],
            self.layout,
            scenery.size,
            rng,
            self.how,
        )
        notes = self.labels.notes[index, self.layout.mirror if mirrored else np.s_[:]].copy()
        notes[:, 1:4] /= max(box_sizes(tight_boxes(points[0])), 0.3)
        if kind < HARD_NEGATIVE and scenery.hard_negatives:
            image = scenery.draw(scenery.hard_negatives, rng)
        elif kind < BACKGROUND:
            image = scenery.draw(scenery.background, rng)
        elif kind < MISPLACED:
            image = self.misplaced(index, rng)
        elif kind < UNLABELLED_FACE and scenery.faces:
            image = scenery.draw(scenery.faces, rng)
        notes *= kind >= UNLABELLED_FACE

        pixels = (points[1, :, :2] + 0.5) * scenery.size - 0.5
        hidden = np.zeros(image.shape[:2], np.uint8)
        if rng.random() < self.how.occlusion:
            # Without this face's own points, only a plain patch can be placed.
            draw = occluders.occlude if kind >= UNLABELLED_FACE else occluders.patch
            hidden |= draw(image, pixels, self.texture(rng), rng)
        image = augment.degrade(image, rng, self.how)
        if rng.random() < self.how.border:
            hidden |= occluders.cut_border(image, rng)
        columns, rows = np.rint(pixels.T).astype(int).clip(0, scenery.size - 1)
        covered = hidden[rows, columns] > 127
        notes[covered, NOTES.index("visible")] = 0
        notes[covered, NOTES.index("weight_visible")] = 0.5 * (kind >= UNLABELLED_FACE)
        is_face = np.array([kind >= MISPLACED], np.float32)
        return image, points, notes, is_face, self.sources[index], self.head_axes(points[0])

    def texture(self, rng: Generator) -> np.ndarray:
        """Return a patch of background to fill an occluder with."""
        return self.scenery.background[rng.integers(len(self.scenery.background))]

    def head_axes(self, points: np.ndarray) -> np.ndarray:
        """Return the head's three axes (3, 2), each about as long as the eyes are apart."""
        right_eye, left_eye, _, right_corner, left_corner = self.layout.five_points(points)
        x, y, z = across = left_eye - right_eye
        u, v, w = (right_corner + left_corner - right_eye - left_eye) / 2
        forward = np.array([y * w - z * v, z * u - x * w]) / (math.hypot(*across) + 1e-6)
        return np.array([(x, y), (u, v), forward], np.float32)

    def misplaced(self, index: int, rng: Generator) -> np.ndarray:
        """Return a crop in which a face is upside down, mostly outside, or much too close.

        Half of these faces wear a mask. Turned over, a mask can pass for a forehead, and the real
        forehead for a chin.
        """
        image, (points, flat) = self.pictures[index], self.labels.points[index]
        if self.layout is IBUG_68 and rng.random() < 0.5:
            image = image.copy()
            occluders.face_mask(image, flat[:, :2], self.texture(rng), rng)
        upright = self.layout.upright_roi(points)
        fault = rng.random()
        if fault < 0.7:
            x, y = upright.to_picture(np.array([0, -rng.uniform(0, 0.45)], np.float32)).tolist()
            roi = upright._replace(x=x, y=y).scaled(rng.uniform(0.65, 1.15))
            roi = roi.turned(math.radians(rng.triangular(110, 180, 250)))
        elif fault < 0.88:
            way, distance = rng.uniform(0, math.tau), rng.uniform(0.6, 0.9) * upright.side
            roi = upright.moved(distance * math.cos(way), distance * math.sin(way))
        else:
            roi = augment.jitter(upright, rng, 0.2, 0).scaled(rng.uniform(0.2, 0.4))
        return crop(image, augment.jitter(roi, rng, 0.06, 0.12), self.scenery.size)


class PointsObjective(Objective):
    """The mean distance to the labels in percent of the face's size, and some smaller terms.

    Labellers differ in where they put a point, most of all along the jaw. For each corrected source
    the objective therefore learns an offset of each 2-D point, fixed to the head, and adds it to
    the prediction before comparing. The network itself learns the uncorrected sources' points.
    """

    def __init__(self, net: Network, recipe: Recipe) -> None:
        super().__init__(net)
        count = net.num_points
        pairs = np.transpose(GAPS if count == 68 else [(0, 0)])
        upper, lower = np.eye(count, dtype=np.float32)[pairs]
        self.gaps = self.params.get_constant("gaps", upper - lower)
        shape = (3 * count, max(len(recipe.corrected_sources), 1))
        self.offsets = self.params.get("offsets", shape=shape, init=mx.init.Zero())

    def _build_cache(self, *inputs: Tensor) -> None:
        """Trace the graph quietly. A network without 2-D points leaves some inputs idle."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* is not used by any computation")
            super()._build_cache(*inputs)

    def hybrid_forward(
        self, F: Any, images: Tensor, truth: Tensor, notes: Tensor, is_face: Tensor,
        source: Tensor, axes: Tensor, gaps: Tensor, offsets: Tensor,
    ) -> Tensor:  # fmt: skip
        count = self.net.num_points
        points, confidence, score, *points_2d = self.net(standardize(images))
        visible, weight_3d, weight_depth, weight_2d, weight_visible, corrected = (
            notes.slice_axis(2, i, i + 1).reshape((0, -1)) for i in range(len(NOTES))
        )
        truth_3d, truth_2d = (truth.slice_axis(1, i, i + 1).reshape((0, -1, 3)) for i in range(2))

        def dense(x: Tensor, weight: Tensor, outputs: int) -> Tensor:
            return F.FullyConnected(x, weight, num_hidden=outputs, no_bias=True, flatten=False)

        def gap_error(miss: Tensor, weight: Tensor) -> Tensor:
            """The error in the vector from each upper lid or lip point to the one below it."""
            pairs = self.gaps.shape[0]
            errors = length(dense(miss.transpose((0, 2, 1)), gaps, pairs), axis=1)
            return (errors * dense(weight, gaps.abs(), pairs) / 2).mean(axis=1)

        miss = 100 * (points - truth_3d)
        miss, miss_depth = miss.slice_axis(2, 0, 2), miss.slice_axis(2, 2, 3)
        errors = length(miss, axis=2) * weight_3d
        good = F.stop_gradient(visible * F.sigmoid(5 - errors))
        per_point = errors + 0.3 * length(miss_depth, axis=2) * weight_depth
        per_point = per_point + 4 * cross_entropy(F, confidence, good) * weight_visible
        loss = 0.3 * gap_error(miss, weight_3d) + 3 * cross_entropy(F, score, is_face).sum(axis=1)

        for predicted in points_2d:  # A network of format 1 has none.
            miss = 100 * (predicted - truth_2d.slice_axis(2, 0, 2))
            correction = F.batch_dot(dense(source, offsets, 3 * count).reshape((0, -1, 3)), axes)
            correction = F.broadcast_mul(20 * correction, corrected.reshape((0, -1, 1)))
            per_point = per_point + 2 * length(miss + correction, axis=2) * weight_2d
            loss = loss + 0.5 * gap_error(miss, weight_2d)
        return loss + per_point.mean(axis=1)


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the NME of the 3-D points."""
    scenery, scenes = Scenery(net.size), data.training.with_points(0)
    if not scenes and not data.stand_ins:
        raise Error("the face score learns from scenes: add WIDER FACE, or start from a model")
    detector = make_detector(store.load(recipe.hard_negatives)) if recipe.hard_negatives else None
    scenery.add_scenes(scenes or data.stand_ins, detector, head_boxes=bool(scenes))
    sampler, validate = PointsSampler(data, recipe, scenery), landmark_error(net, data, data.layout)
    return Task(net, PointsObjective(net, recipe), sampler, validate)
