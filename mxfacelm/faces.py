"""The result type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mxfacelm.geometry.boxes import tight_boxes
from mxfacelm.geometry.pose import head_pose


@dataclass(frozen=True, eq=False)
class Faces:
    """The N faces of one picture; N may be 0. What a model cannot give is NaN.

    Coordinates are pixels of the picture as displayed, with (0, 0) at the centre of its top-left
    pixel. z is in the same pixels, grows away from the camera, and has mean 0 per face.
    """

    points: np.ndarray
    """(N, K, 3): x, y, z. K is 68 in iBUG order, or the cascade's 5."""
    scores: np.ndarray
    """(N,): the chance that it is a face."""
    confidence: np.ndarray
    """(N, K): the chance that the point is uncovered and within 5% of the face's size."""
    ids: np.ndarray
    """(N,): integers that last from frame to frame in a video."""

    def __post_init__(self) -> None:
        shape = self.points.shape
        if not (
            shape[2:] == (3,)
            and self.confidence.shape == shape[:2]
            and self.scores.shape == self.ids.shape == shape[:1]
        ):
            raise ValueError("Faces needs points (N, K, 3), confidence (N, K), scores and ids (N,)")

    @classmethod
    def empty(cls, num_points: int = 68) -> Faces:
        """No faces."""
        points = np.empty((0, num_points, 3), np.float32)
        return cls(points, points[:, 0, 0], points[..., 0], np.empty(0, int))

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 4): x0, y0, x1, y1 of the tight box of the points."""
        return tight_boxes(self.points)

    @cached_property
    def pose(self) -> np.ndarray:
        """(N, 3): yaw, pitch and roll in degrees."""
        return head_pose(self.points)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: Any) -> Faces:
        """Select by index, slice, mask or list. The result keeps its first axis."""
        if isinstance(which, int | np.integer):
            which = [which]
        return Faces(
            self.points[which], self.scores[which], self.confidence[which], self.ids[which]
        )

    def __iter__(self) -> Iterator[Faces]:
        return (self[i] for i in range(len(self)))

    def __add__(self, other: Faces) -> Faces:
        """The faces of both."""
        return Faces(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.confidence, other.confidence]),
            np.concatenate([self.ids, other.ids]),
        )

    def numbered(self, first: int = 0) -> Faces:
        """The same faces with ids counted up from `first`."""
        return replace(self, ids=np.arange(first, first + len(self)))
