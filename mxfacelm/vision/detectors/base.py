"""What every detector offers, and the type of its results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, crop
from mxfacelm.geometry.roi import Roi


@dataclass(frozen=True)
class Thresholds:
    """The thresholds that all detectors share."""

    candidate: float = 0.35
    """The lowest score that is passed on. It is low because the locator's face score follows."""
    overlap: float = 0.4
    """The IoU above which non-maximum suppression takes two ROIs for one face."""
    local_window: float = 1.5
    """The side of local detection's window, in sides of the expected ROI."""
    local_pixels: int = 96
    """The pixels to which that window is resized, which makes the expected ROI 64 px."""
    local_min_face: float = 28
    """The smallest face sought in the window, in its pixels."""
    local_min_side: float = 0.6
    """The smallest ROI that counts as the expected face, in sides of the expected ROI."""


THRESHOLDS = Thresholds()


@dataclass(frozen=True)
class Detections:
    """The N candidate faces of one picture."""

    rois: list[Roi]
    """The paper's crop of each face, as far as the detector can tell it."""
    scores: np.ndarray
    """(N,): from 0 to 1."""

    def __len__(self) -> int:
        return len(self.rois)

    def take(self, indices: Iterable[int]) -> Detections:
        """Return the detections with these indices, in their order."""
        chosen = list(indices)
        return Detections([self.rois[i] for i in chosen], self.scores[chosen])

    def boxes(self) -> np.ndarray:
        """Return the face boxes (N, 4) of which the ROIs are the crops."""
        return np.reshape([roi.box() for roi in self.rois], (-1, 4))

    def suppressed(self) -> Detections:
        """Return the detections that non-maximum suppression keeps, best first."""
        return self.take(suppress(np.reshape(self.rois, (-1, 4)), self.scores))

    def placed(self, shape: tuple[int, ...], pixel: Roi) -> Detections:
        """Move detections from a turned or scaled view of a picture into the picture itself.

        `shape` is the view's, and `pixel` is what the pixel at its centre covers in the picture.
        """
        middle = (shape[1] - 1) / 2, (shape[0] - 1) / 2
        centres = pixel.to_picture(np.reshape(self.rois, (-1, 4))[:, :2] - middle).tolist()
        rois = [
            Roi(x, y, roi.side * pixel.side, roi.angle + pixel.angle)
            for (x, y), roi in zip(centres, self.rois, strict=True)
        ]
        return Detections(rois, self.scores)


def suppress(rois: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the indices that non-maximum suppression keeps of rows x, y, side; best first."""
    side = rois[:, 2:3]
    boxes = np.concatenate([rois[:, :2] - side / 2, side, side], 1).tolist()
    return np.asarray(cv2.dnn.NMSBoxes(boxes, scores.tolist(), 0, THRESHOLDS.overlap), int)


class PyramidLevel(NamedTuple):
    """One pass over a whole picture, which finds the faces in some range of sizes."""

    run: Callable[[Picture], Detections]
    pixels: float
    """How many pixels the pass reads, as a measure of its cost."""


class Detector(ABC):
    """Proposes ROIs that may hold faces. Threads may share one."""

    threshold: float
    """The score from which a detection counts as a face, if no face score can check it."""

    @abstractmethod
    def pyramid(self, shape: tuple[int, ...], min_face: float) -> list[PyramidLevel]:
        """Return the levels that find faces of `min_face` pixels and up, largest faces first."""

    def candidates(self, picture: Picture, min_face: float = 20) -> Detections:
        """Return every level's detections in a whole picture, weak and repeated ones included."""
        levels = [level.run(picture) for level in self.pyramid(picture.shape, min_face)]
        rois = [roi for found in levels for roi in found.rois]
        return Detections(rois, np.concatenate([found.scores for found in levels]))

    def detect(self, picture: Picture, min_face: float = 20) -> Detections:
        """Return the faces that the detector finds by itself, best first."""
        found = self.candidates(picture, min_face).suppressed()
        return found.take(np.flatnonzero(found.scores >= self.threshold))

    def near(self, picture: Picture, roi: Roi) -> Detections:
        """Return the best face of about the ROI's size and place, if there is one.

        This is the local detection of Cai et al., section 2.3. The face keeps the ROI's angle,
        which comes from points and so is better than a detector's.
        """
        limits = THRESHOLDS
        window = crop(picture, roi.scaled(limits.local_window), limits.local_pixels)
        found = self.pyramid(window.shape, limits.local_min_face)[-1].run(window)
        found = found.placed(window.shape, roi.scaled(limits.local_window / limits.local_pixels))
        fitting = [
            i
            for i in np.argsort(-found.scores, stable=True)
            if found.rois[i].side > limits.local_min_side * roi.side
            and found.scores[i] >= self.threshold
        ]
        rois = [found.rois[i]._replace(angle=roi.angle) for i in fitting[:1]]
        return Detections(rois, found.scores[fitting[:1]])
