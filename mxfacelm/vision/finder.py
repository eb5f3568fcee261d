"""From a picture to its faces: a detector proposes, and a locator places and checks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mxfacelm.common.limits import MAX_FACES
from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.geometry import (
    Picture,
    box_sizes,
    boxes_in,
    crop,
    from_crop,
    intersections,
    resized,
    square_of_box,
    square_of_points,
    tilt,
)
from mxfacelm.vision.detectors import Detections, Detector
from mxfacelm.vision.locators import Locator

MAX_SWEEP_PIXELS = 64_000_000

IS_FACE = 0.5
"""The face score under which a crop holds no face."""
CLEAR = 0.7
"""The mean confidence under which a face is too covered or blurred to judge by."""
QUICK_SLACKS, CAREFUL_SLACKS = (2.0, 2.0), (-math.inf, 1.0)
"""The `misfit` above which a robust locator takes a second look, and then a third."""
EVIDENCE, STRONG_EVIDENCE = 0.0, 5.0
"""What the log odds of the detector and the face score must add up to. More is asked where
there are many more chances to be wrong: in turned pictures, and in video."""


def log_odds(scores: np.ndarray) -> np.ndarray:
    return np.log((scores + 1e-4) / (1 + 1e-4 - scores))


def upright_square(points: np.ndarray) -> np.ndarray:
    """The crop in which a face's points (K, D) stand upright."""
    if len(points) == 68:
        return square_of_points(points, tilt(points))
    eyes, mouth = points[:2, :2].mean(0), points[3:, :2].mean(0)
    centre = points[:, :2].mean(0) + 0.17 * (mouth - eyes)  # medians over training faces
    return np.array([*centre, 2.6 * float(np.linalg.norm(mouth - eyes)), tilt(points)])


def misfit(used: np.ndarray, wanted: np.ndarray) -> float:
    """How far one square is from another; up to 1, the locator is at its best in either."""
    (x, y, side, angle), (u, v, other, turn) = used.tolist(), wanted.tolist()
    return max(
        math.hypot(x - u, y - v) / (0.06 * other + 1e-6),
        abs(side - other) / (0.1 * other + 1e-6),
        abs(math.remainder(angle - turn, math.tau)) / 0.35,
    )


def same_face(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whether boxes (N, 4) and (M, 4) lie mostly one within the other: (N, M)."""
    area_a, area_b = ((box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1]) for box in (a, b))
    return intersections(a, b) > 0.6 * np.minimum(area_a[:, None], area_b)


@dataclass(frozen=True)
class Finder:
    """A detector and a locator at work together. It keeps no state between calls."""

    detector: Detector
    locator: Locator
    min_face: float | None = None
    max_faces: int | None = None

    def nobody(self) -> Faces:
        return Faces.empty(self.locator.num_points)

    def smallest(self, shape: tuple[int, ...]) -> float:
        """The size of the smallest face to look for in a picture."""
        size = self.min_face or max(min(20, max(shape[:2]) / 2), max(shape[:2]) / 100)
        if shape[0] * shape[1] * (12 / size) ** 2 > MAX_SWEEP_PIXELS:
            raise Error(f"too large to search for faces of {size:g} px: raise --min-face")
        return size

    def full(self, count: int) -> bool:
        """Whether this many faces are all that the user wants."""
        return self.max_faces is not None and count >= self.max_faces

    def settle(self, picture: Picture, squares: np.ndarray, quick: bool = False) -> Faces:
        """Locate, and look again from each face's own points while its crop fits them badly.

        A robust locator always takes a second, careful look, unless it must be `quick`.
        """
        faces = self.locator(picture, squares, quick=self.locator.robust or quick)
        if self.locator.num_points != 68:
            return faces
        used = dict(enumerate(squares))
        slacks = QUICK_SLACKS if quick else CAREFUL_SLACKS
        for slack in slacks if self.locator.robust else (1.0,):
            wanted = {
                i: upright_square(faces.points[i]) for i in used if not faces.scores[i] < 0.03
            }
            used = {i: s for i, s in wanted.items() if s[2] > 2 and misfit(used[i], s) > slack}
            if not used:
                break
            again, which = self.locator(picture, np.array(list(used.values())), quick), list(used)
            faces.points[which], faces.scores[which] = again.points, again.scores
            faces.confidence[which] = again.confidence
        return faces

    def in_boxes(self, picture: Picture, boxes: np.ndarray) -> Faces:
        """One face for each of the user's boxes (N, 4), in their order."""
        if not len(boxes):
            return self.nobody()
        return self.settle(picture, np.array([square_of_box(box) for box in boxes]))

    def confirm(self, picture: Picture, found: Detections, known: Faces, evidence: float) -> Faces:
        """`known`, followed by those detections that prove to be further faces, largest first."""
        squares, scores = found
        wanted = np.ones(len(scores), bool) if self.locator.robust else scores >= self.detector.sure
        if len(known):
            wanted &= ~same_face(boxes_in(squares), known.boxes).any(1)
        least = self.smallest(picture.shape) * (0.75 if self.locator.num_points == 68 else 0.3)
        queue = [i for i in np.argsort(-squares[:, 2], stable=True).tolist() if wanted[i]]
        while queue and not self.full(len(known)):
            room = (self.max_faces or MAX_FACES + 1) - len(known)
            batch, queue = queue[:room], queue[room:]
            faces = self.settle(picture, squares[batch])
            if self.locator.robust:
                enough = log_odds(faces.scores) + 3 * log_odds(scores[batch]) >= evidence
                faces = faces[enough & (faces.scores >= IS_FACE)]
            else:
                faces = replace(faces, scores=scores[batch])
            large = (faces.boxes[:, 2:] - faces.boxes[:, :2]).max(1) >= least
            known = self._joined(known, faces[large])
        return known

    def _joined(self, known: Faces, new: Faces) -> Faces:
        """Both, without those of `new` that repeat a known face or a better new one."""
        if len(known) == 0 and len(new) < 2:
            return new
        both = known + new
        repeats = same_face(both.boxes, both.boxes)
        kept = list(range(len(known)))
        merit = new.scores * np.nan_to_num(new.confidence.mean(1), nan=1)
        for i in len(known) + np.argsort(-merit, kind="stable"):
            if not repeats[i, kept].any():
                kept.append(i)
        if len(kept) > MAX_FACES and self.max_faces is None:
            raise Error(f"more than {MAX_FACES} faces: set --max-faces, or raise --min-face")
        return both[sorted(kept)]

    def find(self, picture: Picture, evidence: float = EVIDENCE) -> Faces:
        """Every face, or the `max_faces` largest. Without a clear upright one, turned ones too."""
        smallest, faces = self.smallest(picture.shape), self.nobody()
        for sweep in self.detector.sweeps(picture.shape, smallest):
            if not self.full(len(faces)):
                faces = self.confirm(picture, sweep.run(picture), faces, evidence)
        clear = faces.points[faces.confidence.mean(1) >= CLEAR]
        if self.locator.robust and not any(abs(tilt(points)) < 1 for points in clear):
            faces = self._joined(self.nobody(), faces + self._turned(picture, smallest))
            faces = faces[np.argsort(-box_sizes(faces.boxes), stable=True)[: self.max_faces]]
        return faces.numbered()

    def _turned(self, picture: Picture, smallest: float) -> Faces:
        """The faces found with the picture on either side and upside down."""
        faces, scale = self.nobody(), min(1.0, 16 / smallest)
        image = resized(picture, scale)
        height, width = picture.shape[:2]
        for quarters in (1, 3, 2):
            turned = np.ascontiguousarray(np.rot90(image, quarters))
            frame = np.array([(width - 1) / 2, (height - 1) / 2, 1 / scale, quarters * math.pi / 2])
            seen = self.nobody()  # afresh: a better turn may yet see the same face
            for sweep in self.detector.sweeps(turned.shape, smallest * scale):
                found = _placed(sweep.run(turned), turned.shape, frame)
                seen = self.confirm(picture, found, seen, STRONG_EVIDENCE)
            faces += seen
        return faces

    def near(self, picture: Picture, square: np.ndarray) -> Detections:
        """Local detection (Cai et al., section 2.3): the best face of about the square's size
        in the square grown by half, if there is one.
        """
        patch = crop(picture, square * (1, 1, 1.5, 1), 96)
        frame = square * (1, 1, 1.5 / 96, 1)
        found = _placed(self.detector.sweeps(patch.shape, 28)[-1].run(patch), patch.shape, frame)
        fitting = (found.squares[:, 2] > 0.6 * square[2]) & (found.scores >= self.detector.sure)
        best = [i for i in np.argsort(-found.scores, stable=True) if fitting[i]][:1]
        return Detections(found.squares[best], found.scores[best])


def _placed(found: Detections, shape: tuple[int, ...], frame: np.ndarray) -> Detections:
    """Detections in a view of a picture, as they lie in the picture itself.

    `frame` is the square that the pixel at the view's centre covers in the picture.
    """
    squares = found.squares * (1, 1, frame[2], 1) + (0, 0, 0, frame[3])
    squares[:, :2] = from_crop(squares[:, :2] - ((shape[1] - 1) / 2, (shape[0] - 1) / 2), frame)
    return Detections(squares, found.scores)
