"""One face's state in the default tracker."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture, snapshot
from mxfacelm.geometry.roi import Roi
from mxfacelm.tracking.appearance import FaceAppearance, distance
from mxfacelm.tracking.median_flow import WINDOW, flow_window, flowed
from mxfacelm.tracking.smoothing import Smoother
from mxfacelm.tracking.transitions import Transition


@dataclass(frozen=True)
class Thresholds:
    """How a track predicts its face, and how much the face may change and keep its id."""

    same_face: float = 0.2
    """The appearance distance that is allowed from one frame to the next."""
    same_across_cut: float = 0.15
    """The same where there may be a cut, which often puts another person in the same place."""
    same_across_lighting: float = 0.7
    """The same where the lighting has jumped, since a flash can bleach out most of a face."""
    same_across_both: float = 0.35
    """The same where both are true, as between an infrared camera's lit and unlit frames."""
    per_change: float = 2.0
    """What is allowed on top for each unit of the last change, since a turning head goes on."""
    per_second: float = 0.35
    """What is allowed on top for each second that the face was not seen."""
    most: float = 0.6
    """The most that is allowed in all. Nine in ten strangers lie farther off."""
    covered: float = 0.7
    """The allowance is divided by the share of a face that is still visible, down to this."""
    nearby: float = 1.0
    """The distance in ROI sides under which two faces may overlap."""
    gallery_size: int = 6
    """How many clear appearances of a face are remembered."""
    gallery_seconds: float = 0.4
    """The least time between two of them, so that they differ in pose and expression."""
    still_clear: float = 0.85
    """The share of its best visibility from which a face counts as uncovered."""
    visibility_seconds: float = 10.0
    """The time constant with which that best visibility is forgotten."""
    still: float = 0.5
    """The `FaceAppearance.change` under which a face keeps its points. They have then moved by
    about 0.2% of its size, which is near the network's noise and which smoothing would hold back.
    """
    still_seconds: float = 0.2
    """For how long it may keep them."""
    slow: float = 0.4
    """The speed, in ROI sides a second, above which it is not worth checking for stillness."""
    velocity_seconds: float = 0.05
    """The time constant of the velocity's running mean."""
    prediction_seconds: float = 0.5
    """For how long a hidden face is expected to keep moving."""
    snapshot_pixels: int = 56
    """The least side of the copy that is kept for median flow. It is small because it is made in
    every frame, and the flow need only bring the face back into its ROI."""


THRESHOLDS = Thresholds()


class Observation:
    """One of the `faces` of a picture, with what a tracker compares it by."""

    def __init__(self, picture: Picture, faces: Faces, index: int, visibility: float) -> None:
        self.face, self.visibility = (faces, index), visibility
        self.score: float = faces.scores.item(index)
        self.roi = faces.layout.upright_roi(faces.points[index])
        self.appearance = FaceAppearance(picture, self.roi)

    def is_near(self, others: Iterable[Observation]) -> bool:
        """Return whether any of the other faces is close enough to overlap this one."""
        return any(self.roi.distance(o.roi) < THRESHOLDS.nearby for o in others if o is not self)


class Track:
    """A face that is being followed, or was until `unseen` seconds ago."""

    def __init__(self, identity: int, first: Observation) -> None:
        self.id, self.last = identity, first
        self.unseen = 0.0
        self.held = 0.0
        """The seconds for which the face has kept the points of `last` by being still."""
        self.transition = Transition.NONE
        self.smoother = Smoother(first.face[0].layout)
        self.snapshot: tuple[Picture, Roi] | None = None
        """The surroundings of the face in its last frame, and the flow window's place in them."""
        self.velocity = (0.0, 0.0)
        """The velocity of the ROI's centre, in pixels a second."""
        self.gallery = deque([first.appearance], THRESHOLDS.gallery_size)
        """Earlier appearances in which nothing covered the face."""
        self.gallery_age = 0.0
        """The seconds since the latest of them."""
        self.change = 0.0
        """The distance between the colours of its last two appearances."""
        self.best_visibility = 0.0

    def expected_roi(self) -> Roi:
        """Return the ROI in which the face should now be."""
        ahead = min(self.unseen, THRESHOLDS.prediction_seconds)
        return self.last.roi.moved(self.velocity[0] * ahead, self.velocity[1] * ahead)

    def flowed_roi(self, picture: Picture) -> Roi | None:
        """Return the ROI to which median flow carries the face, or None if that fails."""
        assert self.snapshot is not None
        pixels, window = self.snapshot
        faces, index = self.last.face
        five_points = faces.layout.five_points(faces.points[index])
        before = flow_window(pixels, window.scaled(1 / WINDOW))
        return flowed(before, picture, self.last.roi, five_points)

    def colour_distance(self, seen: Observation) -> float:
        """Return how far a face's colours are from those that this face had last."""
        return distance(seen.appearance.colours.descriptor, self.last.appearance.colours.descriptor)

    def distance(self, seen: Observation) -> float:
        """Return the appearance distance from a face to the nearest one in this track's gallery."""
        known = self.last.appearance, *self.gallery
        return min(distance(seen.appearance.descriptor, each.descriptor) for each in known)

    def allowed_distance(self, seen: Observation, returning: bool) -> float:
        """Return the `distance` under which a face may be this one.

        More is allowed for a face that is changing already, is `returning` after a time, or is
        partly covered.
        """
        limits = THRESHOLDS
        away = limits.per_second * self.unseen if returning else 0.0
        relit = Transition.LIGHTING in self.transition
        if Transition.CUT in self.transition:
            least = limits.same_across_both if relit else 0.0
            return min(max(limits.same_across_cut + away, least), limits.most)
        if relit:
            return limits.same_across_lighting
        allowed = limits.same_face + limits.per_change * self.change + away
        if seen.visibility < self.best_visibility:
            allowed /= max(seen.visibility / self.best_visibility, limits.covered)
        return min(allowed, limits.most)

    def hold(self, picture: Picture) -> bool:
        """Keep the last points for this frame if the face is still, and return whether it is."""
        limits, held = THRESHOLDS, self.held + self.unseen
        slow = math.hypot(*self.velocity) < limits.slow * self.last.roi.side
        may_hold = slow and held < limits.still_seconds and self.transition is Transition.NONE
        if may_hold and self.last.appearance.change(picture) < limits.still:
            self.held, self.unseen = held, 0.0
        return not self.unseen

    def update(self, picture: Picture, seen: Observation) -> None:
        """Take in the face as it is now."""
        elapsed, last = self.held + self.unseen, self.last
        if elapsed:
            keep = math.exp(-elapsed / THRESHOLDS.velocity_seconds)
            self.velocity = (
                keep * self.velocity[0] + (1 - keep) * (seen.roi.x - last.roi.x) / elapsed,
                keep * self.velocity[1] + (1 - keep) * (seen.roi.y - last.roi.y) / elapsed,
            )
        self.snapshot = snapshot(picture, seen.roi.scaled(WINDOW), THRESHOLDS.snapshot_pixels)
        self.change = self.colour_distance(seen)
        self.last, self.held, self.unseen = seen, 0.0, 0.0
        self.best_visibility *= math.exp(-elapsed / THRESHOLDS.visibility_seconds)
        self.best_visibility = max(seen.visibility, self.best_visibility)
        self.gallery_age += elapsed
        clear = seen.visibility >= THRESHOLDS.still_clear * self.best_visibility
        if clear and self.gallery_age >= THRESHOLDS.gallery_seconds:
            self.gallery.append(seen.appearance)
            self.gallery_age = 0.0
