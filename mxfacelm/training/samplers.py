"""Training examples for the landmark networks."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry import (
    box_sizes,
    boxes_in,
    crop,
    head_squares,
    iou,
    mirrored,
    square_of_points,
    tight_boxes,
    tilt,
    to_crop,
)
from mxfacelm.geometry.patches import LEVELS, TRAINING_SHIFTS, cut_patches, patch_squares
from mxfacelm.training import augment
from mxfacelm.training.data import Arrays, Pictures
from mxfacelm.training.recipes import Recipe
from mxfacelm.vision.detectors import Detector


def with_points(samples: Sequence[Sample], count: int) -> list[Sample]:
    """The samples that have `count` points; there must be some."""
    chosen = [sample for sample in samples if len(sample.points) == count]
    if not chosen:
        raise Error(f"this recipe needs faces labelled with {count} points, and the data has none")
    return chosen


def frame_no_face(squares: np.ndarray, scene: Sample) -> np.ndarray:
    """Which squares (N, 4) are clear of all the scene's faces."""
    return iou(boxes_in(squares), scene.boxes).max(1, initial=0) < 0.12


class FaceSampler:
    """Augmented crops of labelled faces: (image, points in crop coordinates).

    With `source_weights`, faces are drawn by weight, and more often the further they are turned.
    """

    def __init__(self, samples: Sequence[Sample], recipe: Recipe, size: int) -> None:
        self.faces = with_points(samples, 68)
        self.size, self.how = size, recipe.augmentation
        self.pictures = Pictures()
        self.odds = None
        if recipe.source_weights:
            source = [recipe.source_weights.get(s.name.split("/")[0], 1) for s in self.faces]
            ears = np.array([s.points[16] - s.points[0] for s in self.faces])
            turn = np.nan_to_num(np.abs(ears[:, 2]) / np.linalg.norm(ears, axis=1))
            self.odds = np.cumsum(source * (1 + turn**2))

    def __len__(self) -> int:
        return len(self.faces)

    def pick(self, index: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A face's picture and points."""
        if self.odds is not None:
            index = int(self.odds.searchsorted(rng.random() * self.odds[-1]))
        return self.pictures[self.faces[index]], self.faces[index].points

    def __call__(self, index: int, rng: Generator) -> Arrays:
        image, points = augment.face_crop(*self.pick(index, rng), self.size, rng, self.how)
        return augment.degrade(image, rng, self.how), points.astype(np.float32)


class LiteSampler(FaceSampler):
    """Adds what confidence and the face score learn from: covered faces, faces that have only a
    box, background, and badly placed crops.

    Gives (image, points, visible (68,), [the weight of x and y, the weight of z, is a face]).
    """

    def __init__(self, samples: Sequence[Sample], recipe: Recipe, size: int) -> None:
        super().__init__(samples, recipe, size)
        self.scenes = [sample for sample in samples if not len(sample.points)]
        if not self.scenes:
            raise Error("the face score learns from scenes: add WIDER FACE records with --data")
        self.decoys: list[tuple[Sample, np.ndarray]] = []
        self.boxed = [
            (scene, square)
            for scene in self.scenes
            for square in head_squares(scene.boxes)
            if square[2] >= self.pictures[scene].shape[1] / 36
        ]

    def find_decoys(self, detector: Detector) -> None:
        """Collect what the detector mistakes for faces: random background is too easy."""
        for scene in tqdm(self.scenes, "decoys", unit="scene", disable=None):
            image = self.pictures[scene]
            for sweep in detector.sweeps(image.shape, 20):
                squares = sweep.run(image).squares
                surest = squares[frame_no_face(squares, scene)][:5]
                self.decoys += [(scene, square) for square in surest]

    def around(self, places: list[tuple[Sample, np.ndarray]], rng: Generator) -> np.ndarray:
        """A rough crop of one of these squares in scenes."""
        scene, square = places[rng.integers(len(places))]
        square = augment.jitter(square, rng, 0.06, 0.12) + (0, 0, 0, rng.normal(0, 0.25))
        image = crop(self.pictures[scene], square, self.size)
        return cv2.flip(image, 1) if rng.random() < 0.5 else image

    def background(self, rng: Generator) -> np.ndarray:
        """A crop of a scene that frames no face, though it may hold a part of one, or tiny ones."""
        while True:
            scene = self.scenes[rng.integers(len(self.scenes))]
            image = self.pictures[scene]
            x, y = rng.random(2) * image.shape[1::-1]
            side = min(image.shape[:2]) * math.exp(rng.uniform(-3.3, 0))
            square = np.array(
                [x, y, side, rng.uniform(-math.pi, math.pi) * rng.choice([0, 0.1, 1])]
            )
            if frame_no_face(square[None], scene)[0]:
                return crop(image, square, self.size)

    def misplaced(self, index: int, rng: Generator) -> np.ndarray:
        """A face that is upside down, mostly outside the crop, or much too close."""
        image, points = self.pick(index, rng)
        square = augment.jitter(square_of_points(points, tilt(points)), rng, 0.06, 0.12)
        fault = rng.random()
        if fault < 0.6:
            square[3] += math.radians(rng.uniform(115, 245))
        elif fault < 0.85:
            way = rng.uniform(0, 2 * math.pi)
            square[:2] += rng.uniform(0.6, 0.9) * square[2] * np.array([np.cos(way), np.sin(way)])
        else:
            square = augment.jitter(square, rng, 0.2, 0) * (1, 1, rng.uniform(0.2, 0.4), 1)
        return crop(image, square, self.size)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        kind, points, weight = rng.random(), np.zeros((68, 3)), 0.0
        if kind < 0.09 and self.decoys:
            image = self.around(self.decoys, rng)
        elif kind < 0.14:
            image = self.background(rng)
        elif kind < 0.17:
            image = self.misplaced(index, rng)
        elif kind < 0.23 and self.boxed:
            image = self.around(self.boxed, rng)
        else:
            image, points = augment.face_crop(*self.pick(index, rng), self.size, rng, self.how)
            weight = 1 / box_sizes(tight_boxes(points))

        hidden = np.zeros(image.shape[:2], np.uint8)
        if rng.random() < self.how.cover:
            flat = cv2.resize(rng.integers(0, 256, (1, 1, 3), np.uint8), image.shape[:2])
            filling = self.background(rng) if rng.random() < 0.6 else flat
            hidden |= augment.cover(image, filling, rng)
        image = augment.degrade(image, rng, self.how)
        if rng.random() < self.how.border:
            hidden |= augment.cut_border(image, rng)
        columns, rows = ((points[:, :2].T + 0.5) * self.size).astype(int).clip(0, self.size - 1)
        weights = np.array([weight, weight * points[:, 2].any(), kind >= 0.17], np.float32)
        return image, points.astype(np.float32), 1 - hidden[rows, columns].astype("f"), weights


class CascadeSampler:
    """Cai et al., section 3.2.1: each face turned by 0° and ±5°, and mirrored.

    Gives each level's patches, then each level's targets in its patches' crop coordinates.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.faces = with_points(samples, 5)
        self.greys: dict[Sample, np.ndarray] = {}

    def __len__(self) -> int:
        return 6 * len(self.faces)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        sample = self.faces[index // 6]
        if sample not in self.greys:
            self.greys[sample] = cv2.cvtColor(sample.decode(), cv2.COLOR_RGB2GRAY)
        grey, points = self.greys[sample], sample.points[:, :2]
        x0, y0, x1, y1 = sample.boxes[0]
        face = np.array([(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, math.radians(5 * (index % 3 - 1))])
        if index % 2:
            right = grey.shape[1] - 1
            grey, points, face[0] = (
                cv2.flip(grey, 1),
                mirrored(points) + (right, 0),
                right - face[0],
            )
        patches, targets = [], []
        for level, shift in enumerate(TRAINING_SHIFTS):
            squares = patch_squares(level, face, points)
            squares[:, :2] += face[2] * rng.uniform(-shift, shift, (len(squares), 2))
            patches.append(cut_patches(grey, level, squares))
            pairs = zip(LEVELS[level], squares, strict=True)
            each = [to_crop(points[list(patch.points)], square) for patch, square in pairs]
            targets.append(np.concatenate(each, axis=None, dtype=np.float32))
        return *patches, *targets
