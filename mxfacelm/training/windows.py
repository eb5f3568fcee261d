"""Windows of scenes with faces pasted in, from which the default detector learns.

The faces of a picture are rows (M, 5): an ROI's x, y, side and angle, and how far it is trusted.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.training import occluders
from mxfacelm.training.data import Pictures, Samples, WeightedChoice, face_weight
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.scenery import background_rois
from mxfacelm.vision.finder import Finder

WINDOW = 160
SIDES = (12.0, 150.0)
"""The least and greatest side of a face's ROI that is learned, in pixels. Others are ignored."""
BOX_TRUST = 0.3
"""The trust in an ROI that is guessed from a box. One that comes from points has 1."""
TEACHER_SIDE = 24
"""The least side of an ROI that a teacher is asked about, in pixels."""


def scene_faces(scenes: Sequence[Sample], teacher: Finder | None) -> list[np.ndarray]:
    """Return each scene's faces. Where a teacher clearly sees a face in a box, it gives the ROI."""
    every = []
    for scene in tqdm(scenes, "scenes", unit="scene", disable=None, leave=False):
        rois = list(map(Roi.of_head_box, scene.boxes))
        faces = np.reshape([(*roi, BOX_TRUST) for roi in rois], (-1, 5))
        if teacher and (asked := np.flatnonzero(faces[:, 2] >= TEACHER_SIDE).tolist()):
            found = teacher.refine(scene.decode(), [rois[i] for i in asked], mirror=False)
            for i, points, score in zip(asked, found.points, found.scores, strict=True):
                roi = teacher.layout.upright_roi(points)
                if (
                    score > 0.9
                    and roi.distance(rois[i]) < 0.25
                    and 0.7 < roi.side / rois[i].side < 1.4
                ):
                    faces[i] = *roi, 1
        every.append(faces)
    return every


class Windows:
    """Makes windows (WINDOW, WINDOW, 3), each with its faces.

    Scenes have few large, masked or overlapping faces, so labelled faces are pasted in. Patches of
    background are pasted too, because otherwise the seam would give the face away.
    """

    def __init__(
        self, portraits: Samples, scenes: Samples, faces: list[np.ndarray], recipe: Recipe
    ) -> None:
        self.how, self.faces = recipe.augmentation, faces
        self.portraits, self.scenes = Pictures(portraits), Pictures(scenes)
        self.points = [portrait.xy for portrait in portraits]
        self.boxes = [scene.boxes for scene in scenes]
        self.choose_face = WeightedChoice(
            [face_weight(s, recipe.source_weights) for s in portraits]
        )
        # Crowds are drawn more often than scenes with one face, but not in proportion.
        self.choose_scene = WeightedChoice([10 + min(len(boxes), 30) for boxes in self.boxes])

    def __call__(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        if rng.random() < 0.05:
            return self.close_up(rng)
        image, faces = self.of_scene(rng)
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            faces = self.paste(image, faces, rng)
        return image, faces

    def turn(self, rng: Generator) -> float:
        """Return a random angle. Half of the large ones are near quarter turns, as photos' are."""
        if rng.random() >= self.how.any_roll:
            return rng.normal(0, rng.choice([0, 0.1, 0.4]))
        return rng.integers(1, 4) * math.pi / 2 + rng.choice([0, 1]) * rng.uniform(-1.2, 1.2)

    def of_scene(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a window of a scene, which is often near a face, and its faces."""
        index = self.choose_scene(rng)
        image, faces = self.scenes[index], self.faces[index]
        x, y = rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        span = image.shape[1] * math.exp(rng.uniform(-2.1, 0))
        if len(faces) and rng.random() < 0.6:
            x, y, side = faces[rng.integers(len(faces)), :3]
            span = side * WINDOW / math.exp(rng.uniform(*np.log(SIDES)) - 0.3 * rng.random())
            span = min(max(span, image.shape[1] / 8), 1.5 * image.shape[1])
            x, y = (x, y) + span * rng.uniform(-0.45, 0.45, 2)
        window = Roi(x, y, span, self.turn(rng))
        centres = window.to_crop(faces[:, :2])
        faces = faces * (1, 1, WINDOW / span, 1, 1) - (0, 0, 0, window.angle, 0)
        faces[:, :2] = WINDOW * (centres + 0.5) - 0.5
        return crop(image, window, WINDOW), faces[np.abs(centres).max(1, initial=0) < 0.6]

    def patch(self, side: float, extent: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a patch (extent, extent, 3) of a face whose ROI has this side, or of background.

        Beside it come its one face or none, with x and y counted from the patch's centre.
        """
        index = self.choose_scene(rng)
        scene, turn = self.scenes[index], self.turn(rng)
        if rng.random() < 0.25 and (rois := background_rois(scene.shape, self.boxes[index], rng)):
            return crop(scene, rois[0], extent), np.empty((0, 5))
        index = self.choose_face(rng)
        points = self.points[index]
        upright = IBUG_68.upright_roi(points)
        roi = upright.lowered(-rng.uniform(0, 0.12) * upright.side).scaled(extent / side)
        roi = roi._replace(angle=turn)
        image = crop(self.portraits[index], roi, extent)
        if side > 20 and rng.random() < self.how.occlusion:
            occluders.occlude(
                image, (roi.to_crop(points) + 0.5) * extent - 0.5, scene[:99, :99], rng
            )
        x, y = extent * roi.to_crop(np.array(upright[:2]))
        return image, np.array([[x, y, side, upright.angle - turn, 1]])

    def paste(self, image: np.ndarray, faces: np.ndarray, rng: Generator) -> np.ndarray:
        """Paste a square or a round patch into the window. Return the faces that now show."""
        side = math.exp(rng.uniform(*np.log(SIDES))) if rng.random() < 0.6 else rng.uniform(40, 180)
        centre, beside = rng.uniform(0.1, 0.9, 2) * WINDOW, len(faces) and rng.random() < 0.25
        if beside:  # It covers a part of another face, as a child on a lap does.
            x, y, other = faces[rng.integers(len(faces)), :3]
            side, way = np.clip(other * rng.uniform(0.6, 1.3), *SIDES), rng.uniform(0, math.tau)
            distance = 0.45 * side + rng.uniform(0.08, 0.4) * other
            centre = np.array([x + distance * math.cos(way), y + distance * math.sin(way)])
        extent = int(side * (rng.uniform(0.8, 1) if beside else rng.uniform(0.85, 1.25)))
        is_round = beside or rng.random() < 0.4
        away = np.linalg.norm(faces[:, :2] - centre, 2 if is_round else np.inf, 1) - extent / 2
        hidden = away < -0.3 * faces[:, 2]
        if (~hidden & (away < 0.02 * faces[:, 2]) | hidden & (faces[:, 2] > 1.2 * extent)).any():
            return faces  # It would leave too little of a face, or be a mere spot on it.
        patch, face = self.patch(side, extent, rng)
        mask = np.full((extent, extent), 255 * (not is_round), np.uint8)
        cv2.circle(mask, (extent // 2, extent // 2), extent // 2, (255,), -1)
        corner = (centre - extent / 2).astype(int)
        shift = np.c_[np.eye(2), corner]
        placed = [cv2.warpAffine(a, shift, (WINDOW, WINDOW), flags=0) for a in (patch, mask)]
        cv2.copyTo(placed[0], placed[1], image)
        face[:, :2] += corner + (extent - 1) / 2
        return np.r_[faces[~hidden], face]

    def close_up(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a tight crop in the corner of a black window, as a small picture is padded."""
        side = rng.uniform(28, 125)
        extent = int(side * rng.uniform(0.72, 1.25))
        patch, face = self.patch(side, extent, rng)
        face[:, :2] += (extent - 1) / 2
        return np.pad(patch, [(0, WINDOW - extent)] * 2 + [(0, 0)]), face
