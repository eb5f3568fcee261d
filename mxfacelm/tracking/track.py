"""One face's state in the default tracker."""

import math

import numpy as np

from mxfacelm.geometry import Picture
from mxfacelm.tracking.looks import face_look, unlike
from mxfacelm.tracking.smoothing import smoothed
from mxfacelm.vision.finder import upright_square

SAME_FACE, SAME_ACROSS_CUT = 0.2, 0.08
"""How `unlike` itself a face may look and keep its id: at rest, and where there may be a cut."""


class Track:
    """A face that is being followed, or was until `unseen` seconds ago."""

    def __init__(self, identity: int, points: np.ndarray, look: np.ndarray) -> None:
        self.id = identity
        self.points, self.square = points, upright_square(points)
        self.velocity = (0.0, 0.0)
        """Of the square's centre, in pixels a second."""
        self.look = self.clear_look = look
        """The latest look, and the latest one from before anything began to cover the face."""
        self.change = 0.0
        """How unlike the last two looks were."""
        self.clarity = 0.0
        self.confidence, self.score = np.full(len(points), np.nan, np.float32), math.nan
        self.unseen = 0.0

    def expected(self) -> np.ndarray:
        """The square in which the face should now be."""
        ahead = min(self.unseen, 0.5)
        return self.square + (self.velocity[0] * ahead, self.velocity[1] * ahead, 0, 0)

    def strangeness(self, sighting: Sighting, cut: bool) -> float:
        """Under 1 if the sighting looks like this face. Unless there may be a `cut`, more is
        allowed for a face that is changing already, has been away, or is partly covered.
        """
        least = min(unlike(sighting.look, self.look), unlike(sighting.look, self.clear_look))
        if cut:
            return least / SAME_ACROSS_CUT
        if sighting.clarity < self.clarity:
            least *= max(sighting.clarity / self.clarity, 0.5)
        return least / min(SAME_FACE + 2 * self.change + 0.6 * self.unseen, 2.5 * SAME_FACE)

    def see(self, sighting: Sighting, smooth: bool) -> None:
        """Take in the face as it is now."""
        elapsed, (x, y) = self.unseen, (sighting.square - self.square)[:2].tolist()
        if elapsed:
            keep = math.exp(-elapsed / 0.05)
            self.velocity = (
                keep * self.velocity[0] + (1 - keep) * x / elapsed,
                keep * self.velocity[1] + (1 - keep) * y / elapsed,
            )
        points, side = sighting.points, float(sighting.square[2])
        self.points = smoothed(self.points, points, side, elapsed) if smooth else points
        self.change = unlike(sighting.look, self.look)
        self.square, self.look, self.unseen = sighting.square, sighting.look, 0.0
        self.confidence, self.score = sighting.confidence, sighting.score
        self.clarity *= math.exp(-elapsed / 10)
        if not sighting.clarity < 0.95 * self.clarity:
            self.clear_look, self.clarity = sighting.look, max(sighting.clarity, self.clarity)


class Sighting:
    """A face as one frame shows it."""

    def __init__(
        self, picture: Picture, points: np.ndarray, confidence: np.ndarray, score: float
    ) -> None:
        self.points, self.confidence, self.score = points, confidence, score
        self.clarity = float(confidence.sum()) / len(points)
        self.square = upright_square(points)
        self.look = face_look(picture, self.square, points)
