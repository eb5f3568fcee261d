"""What every locator offers, and how it describes itself to the finder and the trackers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi

LOCATED = "points", "points_2d", "scores", "confidence"
"""The arrays of `Faces` that `Locator.locate` fills."""


class Locator(ABC):
    """Finds the points of faces whose ROIs are known. Threads may share one."""

    layout: Layout
    """What its points are."""
    has_face_score = False
    """Whether it tells upright faces from other crops. If not, its scores are NaN."""
    misfits: tuple[float, ...] = ()
    """Each number allows one more pass, in the ROI that a face's own points imply, for the faces
    whose `finder.misfit` is above it."""

    def __call__(self, picture: Picture, rois: Sequence[Roi]) -> Faces:
        """Return the best that the model gives in N ≥ 1 ROIs, with every stage that it has."""
        return self.finish(picture, self.averaged(picture, rois, self.locate(picture, rois)))

    @abstractmethod
    def locate(self, picture: Picture, rois: Sequence[Roi]) -> Faces:
        """Return a face for each of N ≥ 1 ROIs."""

    def averaged(self, picture: Picture, rois: Sequence[Roi], faces: Faces) -> Faces:
        """Return N ≥ 1 faces averaged with their ROIs' mirror images, if the model gains by it."""
        return faces

    def finish(self, picture: Picture, faces: Faces) -> Faces:
        """Return the faces with the details that are worth finding only once a face is accepted.

        The faces' arrays may be changed in place.
        """
        return faces

    def confirmed(self, faces: Faces, detector_scores: np.ndarray) -> np.ndarray:
        """Return the faces' detector scores (N,), raised where the points leave little doubt."""
        return detector_scores

    def visibility(self, faces: Faces) -> np.ndarray:
        """Return how much of each face can be seen (N,), from 0 to 1."""
        return faces.confidence.sum(1) / len(self.layout)

    def clarity(self, faces: Faces) -> np.ndarray:
        """Return how clear the best-seen quarter of each face is (N,), from 0 to 1.

        Unlike `visibility`, it stays high for a face that is in profile or wears a mask.
        """
        count = -(-len(self.layout) // 4)
        return np.sort(faces.confidence, 1)[:, -count:].sum(1) / count
