"""The default tracker.

Each face's next ROI comes from its own landmarks, and the face score checks it. Median flow steps
in when that fails, and new faces are sought on a budget.
"""

import math
from dataclasses import dataclass

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi
from mxfacelm.tracking.appearance import distance, frame_descriptor
from mxfacelm.tracking.median_flow import flow_window, flowed
from mxfacelm.tracking.search import Search
from mxfacelm.tracking.track import Observation, Track
from mxfacelm.tracking.tracker import Tracker
from mxfacelm.vision import finder


@dataclass(frozen=True)
class Thresholds:
    """When ids begin and end. Distances between ROIs are in their sides."""

    memory_seconds: float = 2.0
    """How long a hidden face keeps its id."""
    cut: float = 0.25
    """The appearance distance between two frames above which a cut may lie between them."""
    same_place: float = 0.3
    """The distance up to which two tracks have met on one face."""
    nearby: float = 1.0
    """The distance from a hidden face within which a covered face may be that one."""
    reach: float = 2.0
    """How far a hidden face may turn up from where it was expected."""
    reach_a_second: float = 2.0
    """How much farther it may do so for each second that it was hidden."""
    appearance_weight: float = 0.5
    """The weight of a mismatch in appearance beside one in place and size."""


THRESHOLDS = Thresholds()


class FlowTracker(Tracker):
    """Follows any number of faces, keeps their ids while they are hidden, and smooths them."""

    def reset(self) -> None:
        super().reset()
        self.tracks: list[Track] = []
        self.search = Search(self.finder)
        self.descriptor: np.ndarray | None = None
        self.before: Picture | None = None

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        descriptor = frame_descriptor(picture)
        resized = picture.shape != self.shape
        cut = (
            resized
            or self.descriptor is None
            or distance(descriptor, self.descriptor) > THRESHOLDS.cut
        )
        visible = [] if resized else [track for track in self.tracks if not track.unseen]
        for track in self.tracks:
            track.unseen += elapsed
        seen = self.follow(picture, visible, cut) if visible else []

        faces = self.report(seen)
        if boxes is not None:
            self.adopt(picture, self.finder.in_boxes(picture, boxes), cut)
        elif not self.finder.has_enough(len(seen)):
            missing = [t.expected_roi() for t in self.tracks if t.unseen and not resized]
            urgent = cut or len(seen) < len(visible)
            self.adopt(picture, self.search(picture, faces, missing, elapsed, urgent), cut)
        # A cut ends the ids of hidden faces. If any face was followed through it, it was no cut.
        ended = cut and all(track.unseen for track in visible)
        memory = 0.0 if ended else THRESHOLDS.memory_seconds
        self.tracks = [track for track in self.tracks if track.unseen <= memory]
        self.descriptor, self.before = descriptor, picture
        shown = [track for track in self.tracks if not track.unseen]
        return faces if len(shown) == len(seen) else self.report(shown)

    def report(self, tracks: list[Track]) -> Faces:
        """Return the tracks' faces as they were last seen."""
        if not tracks:
            return self.finder.no_faces()
        return Faces(
            np.array([track.points for track in tracks]),
            np.array([track.last.score for track in tracks], np.float32),
            np.array([track.last.confidence for track in tracks]),
            np.array([track.id for track in tracks]),
            layout=self.finder.layout,
        )

    def observe(self, picture: Picture, faces: Faces) -> list[Observation]:
        """Return an observation of each face."""
        visibility = self.finder.locator.visibility(faces).tolist()
        return [Observation(picture, faces, i, each) for i, each in enumerate(visibility)]

    def observe_in(self, picture: Picture, rois: list[Roi]) -> list[Observation]:
        """Return an observation of whatever each ROI holds."""
        return self.observe(picture, self.finder.follow(picture, rois))

    def follow(self, picture: Picture, tracks: list[Track], cut: bool) -> list[Track]:
        """Move the tracks onto this frame, and return those that have found their face."""

        def fits(track: Track, seen: Observation) -> bool:
            inside = 0 <= seen.roi.x < picture.shape[1] and 0 <= seen.roi.y < picture.shape[0]
            return inside and seen.score >= self.finder.min_score and track.mismatch(seen, cut) < 1

        claims = []
        found = self.observe_in(picture, [track.expected_roi() for track in tracks])
        for track, seen in zip(tracks, found, strict=True):
            if not fits(track, seen):  # the face may have moved fast
                assert self.before is not None
                before = flow_window(self.before, track.last.roi)
                five_points = self.finder.layout.five_points(track.points)
                roi = flowed(before, picture, track.last.roi, five_points)
                if roi is None:
                    continue
                (seen,) = self.observe_in(picture, [roi])
                if not fits(track, seen):
                    continue
            claims.append((track, seen))

        if len(claims) > 1:  # where two tracks meet on one face, it goes to the more similar one
            claims.sort(key=lambda claim: distance(claim[0].clear_descriptor, claim[1].descriptor))
        kept: list[Track] = []
        for track, seen in claims:
            if all(seen.roi.distance(other.last.roi) > THRESHOLDS.same_place for other in kept):
                track.update(seen, self.smooth)
                kept.append(track)
        return sorted(kept, key=lambda track: track.id)

    def adopt(self, picture: Picture, faces: Faces, cut: bool) -> None:
        """Give new faces to the hidden tracks that they match, and new tracks to the rest."""
        if not faces:
            return
        found = self.observe(picture, faces)
        hidden = [track for track in self.tracks if track.unseen]
        owners = match(found, hidden, cut)
        for i, seen in enumerate(found):
            if i not in owners:
                near = any(seen.roi.distance(t.last.roi) < THRESHOLDS.nearby for t in hidden)
                if near and not cut and seen.visibility < finder.THRESHOLDS.clear:
                    continue  # it may be a hidden face, too covered to tell
                owners[i] = Track(self.new_id(), seen)
                self.tracks.append(owners[i])
            owners[i].update(seen, smooth=False)
            if cut:  # the picture jumped, not the face
                owners[i].velocity = (0.0, 0.0)


def match(found: list[Observation], hidden: list[Track], cut: bool) -> dict[int, Track]:
    """Return, by index in `found`, the hidden track that is alike in appearance, place and size."""
    if not hidden:
        return {}
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    def cost(seen: Observation, track: Track) -> float:
        apart = min(seen.roi.distance(roi) for roi in (track.last.roi, track.expected_roi()))
        reach = THRESHOLDS.reach + THRESHOLDS.reach_a_second * track.unseen
        motion = apart / reach + abs(math.log(seen.roi.side / track.last.roi.side))
        mismatch = track.mismatch(seen, cut)
        return min(max(mismatch, THRESHOLDS.appearance_weight * mismatch + motion), 1.0)

    costs = np.array([[cost(seen, track) for track in hidden] for seen in found])
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(i): hidden[j] for i, j in pairs if costs[i, j] < 1}
