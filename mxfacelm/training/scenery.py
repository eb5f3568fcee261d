"""Crops of whole scenes, from which the face score learns what is and is not a face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.boxes import iou
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.training.augment import jitter
from mxfacelm.vision.detectors import Detector

CONTEXT = 1.5
"""A stored patch is this many ROI sides wide, which leaves room to move and turn the crop."""
PER_SCENE = 4
"""The most patches of each kind that are kept from one scene."""
MOST_SCENES = 4000
"""The most scenes that are cut up, which keeps the patches to about a gigabyte."""
FACE_OVERLAP = 0.12
"""An ROI whose IoU with every labelled face is under this holds no face."""


def holds_no_face(roi: Roi, boxes: np.ndarray) -> bool:
    """Return whether the ROI is clear of all the faces in `boxes` (M, 4)."""
    return bool(iou(roi.box()[None], boxes).max(initial=0) < FACE_OVERLAP)


def background_rois(shape: tuple[int, ...], boxes: np.ndarray, rng: Generator) -> list[Roi]:
    """Return some random ROIs that frame no face, though they may hold a part of one."""
    rois = []
    for _ in range(5 * PER_SCENE):
        x, y = (rng.random(2) * shape[1::-1]).tolist()
        side = min(shape[:2]) * math.exp(rng.uniform(-3.3, 0))
        rois.append(Roi(x, y, side, rng.uniform(-math.pi, math.pi) * rng.choice([0, 0.1, 1])))
    return [roi for roi in rois if holds_no_face(roi, boxes)]


@dataclass
class Scenery:
    """Patches that are cut from scenes once, so that no whole scene has to stay in memory."""

    size: int
    """The side of the crops that are made from them, in pixels."""
    background: list[np.ndarray] = field(default_factory=list)
    hard_negatives: list[np.ndarray] = field(default_factory=list)
    """What a detector mistook for faces. Random background alone would be too easy."""
    faces: list[np.ndarray] = field(default_factory=list)
    """Faces that have a box but no points. Many are smaller and more blurred than labelled ones."""

    def add_scenes(
        self, scenes: Sequence[Sample], detector: Detector | None, head_boxes: bool
    ) -> None:
        """Cut patches from scenes in which every face has a box.

        Faces are cut only from `head_boxes`, which are boxes as WIDER FACE draws them.
        """
        rng = np.random.default_rng(0)
        chosen = np.sort(rng.permutation(len(scenes))[:MOST_SCENES])
        for index in tqdm(chosen, "scenes", unit="scene", disable=None, leave=False):
            scene = scenes[index]
            image = scene.decode()
            self.background += self.cut(image, background_rois(image.shape, scene.boxes, rng))
            rois = map(Roi.of_head_box, rng.permutation(scene.boxes) if head_boxes else [])
            self.faces += self.cut(image, [roi for roi in rois if roi.side >= image.shape[1] / 36])
            found = detector.candidates(image).suppressed().rois if detector else []
            false = [roi for roi in found if holds_no_face(roi, scene.boxes)]
            self.hard_negatives += self.cut(image, false)

    def cut(self, image: np.ndarray, rois: Sequence[Roi]) -> list[np.ndarray]:
        """Return patches around the first few ROIs, no finer than the picture or the crops."""
        return [
            crop(image, roi.scaled(CONTEXT), math.ceil(CONTEXT * min(roi.side, self.size)))
            for roi in rois[:PER_SCENE]
        ]

    def draw(self, patches: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
        """Return a roughly placed crop (size, size, 3) of one of these patches."""
        patch = patches[int(rng.integers(len(patches)))]
        middle = (len(patch) - 1) / 2
        roi = Roi(middle, middle, len(patch) / CONTEXT, rng.normal(0, 0.25))
        image = crop(patch, jitter(roi, rng, 0.06, 0.12), self.size, cv2.BORDER_REFLECT)
        return cv2.flip(image, 1) if rng.random() < 0.5 else image
