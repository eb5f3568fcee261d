"""Fine-tuning on a user's own labels, in which the starting model teaches what they leave out.

Such labels are usually 2-D, may have points of their own, and come without scenes. The teacher
supplies depth, visibility, and the pictures from which the face score keeps learning.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from mxfacelm.evaluation.sample import Sample
from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import box_sizes, tight_boxes
from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.pose import similarities
from mxfacelm.training.calibration import bundled_photos
from mxfacelm.training.data import Samples
from mxfacelm.training.recipe import Recipe
from mxfacelm.vision.finder import Finder

SAME_FACE = 0.15
"""A found face is the labelled one if each label lies, on average, this near to one of its points.
The unit is the found face's size."""
MOST_BACKGROUNDS = 200
"""The most pictures of the user's that are searched for background."""


def shortened(recipe: Recipe, faces: int) -> Recipe:
    """Return the recipe with a short, gentle schedule for fine-tuning on this many faces."""
    return replace(
        recipe, learning_rate=5e-4, weight_decay=0.0, batch=32, epochs=5, warmup=0.05,
        epoch_size=min(max(20 * faces, 1000), 3000 + 4 * faces), fixed_statistics=True,
        source_weights={}, corrected_sources=(),
    )  # fmt: skip


def is_incomplete(face: Sample) -> bool:
    """Return whether a face lacks some of its 3-D points, or all of its 2-D points."""
    return bool(np.isnan(face.points).any() or np.isnan(face.points_2d).all())


def _distances(labels: np.ndarray, faces: Faces) -> np.ndarray:
    """Return the distances (N, K, J) from K labels to each face's J points, in its own sizes."""
    offsets = labels[:, None] - faces.points_2d[:, None]
    return np.linalg.norm(offsets, axis=-1) / box_sizes(faces.boxes)[:, None, None]


def _flat(face: Sample) -> np.ndarray:
    return face.xy if np.isnan(face.points_2d).all() else face.points_2d


def labelled_face(teacher: Finder, sample: Sample) -> Faces:
    """Return the teacher's own result for the face that a sample labels."""
    image, labels = sample.decode(), _flat(sample)
    labels = labels[np.isfinite(labels).all(1)]
    found = teacher.find(image)
    away = _distances(labels, found).min(2, initial=np.inf).mean(1)
    if away.min(initial=np.inf) < SAME_FACE:
        return found[away.argmin()]
    box, centre = tight_boxes(labels), np.tile(labels.mean(0), 2)
    growth = 1 if len(labels) > 12 else 2  # A few points usually mark only the eyes and the mouth.
    return teacher.in_boxes(image, (centre + growth * (box - centre))[None])


class Relabelled(Sequence[Sample]):
    """Samples of which some have new labels. It holds only those labels, and no pictures."""

    def __init__(self, samples: Sequence[Sample], labels: dict[int, dict[str, Any]]) -> None:
        self.samples, self.labels = samples, labels

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> Any:
        return replace(self.samples[index], **self.labels.get(index, {}))


class Lesson:
    """What a teacher sees on the faces that have `count` points and need its help.

    With `own_points`, the labels are not in the teacher's layout, and so every face needs it.
    """

    def __init__(self, teacher: Finder, samples: Samples, count: int, own_points: bool) -> None:
        self.samples = samples
        self.seen = {
            index: labelled_face(teacher, sample)
            for index, sample in enumerate(tqdm(samples, "labels", disable=None, leave=False))
            if len(sample.points) == count and (own_points or is_incomplete(sample))
        }
        self.nearest: list[int] | None = None
        """With `own_points`, the teacher's nearest point to each of the labels' points."""
        if own_points:
            some = islice(self.seen.items(), 500)
            distances = [_distances(_flat(samples[index]), face)[0] for index, face in some]
            self.nearest = np.ma.median(np.ma.masked_invalid(distances), 0).argmin(1).tolist()

    def completed(self, index: int, face: Faces) -> dict[str, Any]:
        """Return a sample's labels, with each gap filled from the teacher's result for its face."""
        sample, nearest = self.samples[index], self.nearest or slice(None)
        solid, flat = face.points[0, nearest], face.points_2d[0, nearest]
        step = flat - solid[:, :2]  # from each 3-D point to its 2-D point
        points_2d = sample.xy + step if np.isnan(sample.points_2d).all() else sample.points_2d
        guess = np.c_[np.where(np.isnan(points_2d), flat, points_2d) - step, solid[:, 2]]
        points = np.where(np.isnan(sample.points), guess, sample.points)
        visible = np.where(np.isnan(sample.visible), face.confidence[0, nearest], sample.visible)
        return {"points": points, "points_2d": points_2d, "visible": visible}

    def relabelled(self) -> Samples:
        """Return all the samples, with their labels completed."""
        labels = {index: self.completed(index, face) for index, face in self.seen.items()}
        return Samples(Relabelled(self.samples, labels))

    def layout(self, mirror: Sequence[int]) -> Layout:
        """Return the layout whose template is the labels' mean place on the teacher's mean face."""
        shapes = []
        for index, face in islice(self.seen.items(), 500):
            scale, rotation, shift = similarities(face.layout.template, face.points[0])
            shapes.append((self.completed(index, face)["points"] - shift) @ rotation / scale)
        template = np.median(shapes, 0)
        return Layout.custom(mirror, (template + template[list(mirror)] * (-1, 1, 1)) / 2)


def stand_in_scenes(teacher: Finder, faces: Samples) -> list[Sample]:
    """Return the bundled photos and some of the user's, with a box on every face that is known."""
    scenes = []
    stride = max(len(faces) // MOST_BACKGROUNDS, 1)
    for sample in [*bundled_photos(), *islice(faces, 0, MOST_BACKGROUNDS * stride, stride)]:
        boxes = [teacher.find(sample.decode()).boxes, sample.boxes]
        if len(sample.points):
            boxes.append(tight_boxes(sample.points[None]))
        scenes.append(Sample(sample.name, sample.image, boxes=np.concatenate(boxes)))
    return scenes
