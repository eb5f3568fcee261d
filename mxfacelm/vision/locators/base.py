"""What every locator offers, and how it describes itself to the finder and the trackers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi


@dataclass(frozen=True)
class Refinement:
    """When a face is located again, in the ROI that its own points imply.

    Each number allows one more pass, for the faces whose `finder.misfit` is above it.
    """

    photo: tuple[float, ...] = ()
    video: tuple[float, ...] = ()


class Locator(ABC):
    """Finds the points of faces whose ROIs are known. Threads may share one."""

    layout: Layout
    """What its points are."""
    has_face_score = False
    """Whether it tells upright faces from other crops. If not, its scores are NaN."""
    refinement = Refinement()

    def __call__(self, picture: Picture, rois: Sequence[Roi]) -> Faces:
        """Return the best that the model gives in N ≥ 1 ROIs, with every stage that it has."""
        return self.finish(picture, self.locate(picture, rois, mirror=True))

    @abstractmethod
    def locate(self, picture: Picture, rois: Sequence[Roi], mirror: bool) -> Faces:
        """Return a face for each of N ≥ 1 ROIs.

        `mirror` lets a model that gains by it average each face with its mirror image.
        """

    def finish(self, picture: Picture, faces: Faces) -> Faces:
        """Return the faces with the details that are worth finding only once a face is accepted.

        The faces' arrays may be changed in place.
        """
        return faces

    def visibility(self, faces: Faces) -> np.ndarray:
        """Return how much of each face can be seen (N,), from 0 to 1."""
        return faces.confidence.sum(1) / len(self.layout)

    def clarity(self, faces: Faces) -> np.ndarray:
        """Return how clear the best-seen quarter of each face is (N,), from 0 to 1.

        Unlike `visibility`, it stays high for a face that is in profile or wears a mask.
        """
        count = -(-len(self.layout) // 4)
        return np.sort(faces.confidence, 1)[:, -count:].sum(1) / count
