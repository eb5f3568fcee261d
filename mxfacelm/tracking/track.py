"""One face's state in the default tracker."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture, snapshot
from mxfacelm.geometry.roi import Roi
from mxfacelm.tracking.appearance import distance, face_descriptor
from mxfacelm.tracking.median_flow import WINDOW, flow_window, flowed
from mxfacelm.tracking.smoothing import Smoother


@dataclass(frozen=True)
class Thresholds:
    """How a track predicts its face, and how much the face may change and keep its id."""

    same_face: float = 0.2
    """The appearance distance that is allowed from one frame to the next."""
    same_across_cut: float = 0.08
    """The same where there may be a cut, which often puts another person in the same place."""
    same_across_lighting: float = 0.7
    """The same where the lighting has jumped, since a flash can bleach out most of a face."""
    per_change: float = 2.0
    """What is allowed on top for each unit of the last change, since a turning head goes on."""
    per_second: float = 0.6
    """What is allowed on top for each second that the face was not seen."""
    most: float = 0.5
    """The most that is ever allowed. Strangers lie at about this distance."""
    covered: float = 0.5
    """The least factor on the distance of a face that has become less visible."""
    still_clear: float = 0.95
    """The share of its best visibility from which a face counts as uncovered."""
    visibility_seconds: float = 10.0
    """The time constant with which that best visibility is forgotten."""
    velocity_seconds: float = 0.05
    """The time constant of the velocity's running mean."""
    prediction_seconds: float = 0.5
    """For how long a hidden face is expected to keep moving."""
    snapshot_pixels: int = 56
    """The least side of the copy that is kept for median flow. It is small because it is made in
    every frame, and the flow need only bring the face back into its ROI."""


THRESHOLDS = Thresholds()


class Transition(Enum):
    """What has happened to the whole picture since the frame before."""

    NONE = auto()
    LIGHTING = auto()
    """It shows the same scene, but much brighter or darker."""
    CUT = auto()
    """It may show another scene."""


class Observation:
    """One of the `faces` of a picture, with what a tracker compares it by."""

    def __init__(self, picture: Picture, faces: Faces, index: int, visibility: float) -> None:
        self.faces, self.index, self.visibility = faces, index, visibility
        self.score: float = faces.scores.item(index)
        points = faces.points[index]
        self.roi = faces.layout.upright_roi(points)
        self.descriptor = face_descriptor(picture, self.roi, faces.layout.centre(points))


class Track:
    """A face that is being followed, or was until `unseen` seconds ago."""

    def __init__(self, identity: int, first: Observation) -> None:
        self.id, self.last = identity, first
        self.unseen = 0.0
        self.transition = Transition.NONE
        self.smoother = Smoother(first.faces.layout)
        self.snapshot: tuple[Picture, Roi] | None = None
        """The surroundings of the face in its last frame, and the flow window's place in them."""
        self.velocity = (0.0, 0.0)
        """The velocity of the ROI's centre, in pixels a second."""
        self.clear_descriptor = first.descriptor
        """The latest descriptor from before anything began to cover the face."""
        self.change = 0.0
        """The distance between the last two descriptors."""
        self.best_visibility = 0.0

    def expected_roi(self) -> Roi:
        """Return the ROI in which the face should now be."""
        ahead = min(self.unseen, THRESHOLDS.prediction_seconds)
        return self.last.roi.moved(self.velocity[0] * ahead, self.velocity[1] * ahead)

    def flowed_roi(self, picture: Picture) -> Roi | None:
        """Return the ROI to which median flow carries the face, or None if that fails."""
        assert self.snapshot is not None
        pixels, window = self.snapshot
        faces = self.last.faces
        five_points = faces.layout.five_points(faces.points[self.last.index])
        before = flow_window(pixels, window.scaled(1 / WINDOW))
        return flowed(before, picture, self.last.roi, five_points)

    def mismatch(self, seen: Observation) -> float:
        """Return the appearance distance to this face over the allowed one, so under 1 is a match.

        Unless there may be a cut, more is allowed for a face that is changing already, has been
        away, or is partly covered.
        """
        limits = THRESHOLDS
        least = distance(seen.descriptor, self.last.descriptor)
        if self.clear_descriptor is not self.last.descriptor:
            least = min(least, distance(seen.descriptor, self.clear_descriptor))
        if self.transition is Transition.CUT:
            return least / limits.same_across_cut
        if self.transition is Transition.LIGHTING:
            return least / limits.same_across_lighting
        if seen.visibility < self.best_visibility:
            least *= max(seen.visibility / self.best_visibility, limits.covered)
        allowed = limits.same_face + limits.per_change * self.change
        return least / min(allowed + limits.per_second * self.unseen, limits.most)

    def update(self, picture: Picture, seen: Observation) -> None:
        """Take in the face as it is now."""
        elapsed, last = self.unseen, self.last
        if elapsed:
            keep = math.exp(-elapsed / THRESHOLDS.velocity_seconds)
            self.velocity = (
                keep * self.velocity[0] + (1 - keep) * (seen.roi.x - last.roi.x) / elapsed,
                keep * self.velocity[1] + (1 - keep) * (seen.roi.y - last.roi.y) / elapsed,
            )
        self.snapshot = snapshot(picture, seen.roi.scaled(WINDOW), THRESHOLDS.snapshot_pixels)
        self.change = distance(seen.descriptor, last.descriptor)
        self.last, self.unseen = seen, 0.0
        self.best_visibility *= math.exp(-elapsed / THRESHOLDS.visibility_seconds)
        if seen.visibility >= THRESHOLDS.still_clear * self.best_visibility:
            self.clear_descriptor = seen.descriptor
            self.best_visibility = max(seen.visibility, self.best_visibility)
