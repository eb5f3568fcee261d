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
from mxfacelm.tracking.appearance import Appearance, distance, frame_appearance
from mxfacelm.tracking.search import Search
from mxfacelm.tracking.smoothing import Smoother, stacked, unstacked
from mxfacelm.tracking.track import Observation, Track, Transition
from mxfacelm.tracking.tracker import Tracker
from mxfacelm.vision import finder


@dataclass(frozen=True)
class Thresholds:
    """When ids begin and end. Distances between ROIs are in their sides."""

    memory_seconds: float = 2.0
    """How long a hidden face keeps its id."""
    cut: float = 0.25
    """The appearance distance between two frames above which a cut may lie between them."""
    lighting: float = 1.4
    """The ratio of two frames' brightness above which the lighting has jumped."""
    dark_level: float = 8.0
    """The grey levels that are added to both, so that noise in the dark is no jump."""
    flash_seconds: float = 0.5
    """A scene that returns within this time, or after a single frame, keeps its ids."""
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


@dataclass
class Interruption:
    """The tracks that the last cut ended, kept in case it was a flash or a dark frame."""

    scene: Appearance
    """The frame before the cut."""
    tracks: list[Track]
    seconds: float = 0.0
    """The time since the cut."""


def transition_between(before: Appearance, after: Appearance) -> Transition:
    """Return what has happened between two frames of the same size."""
    ratio = (after.brightness + THRESHOLDS.dark_level) / (before.brightness + THRESHOLDS.dark_level)
    jumped = max(ratio, 1 / ratio) > THRESHOLDS.lighting
    apart = distance(before.descriptor, after.descriptor)
    if jumped:
        apart = min(apart, before.distance_at_same_exposure(after))
    if apart > THRESHOLDS.cut:
        return Transition.CUT
    return Transition.LIGHTING if jumped else Transition.NONE


def gathered(seen: list[Observation]) -> Faces:
    """Return N ≥ 1 observations' faces as one result, which usually they are already."""
    first = seen[0].faces
    if len(first) == len(seen) and all(
        s.faces is first and s.index == i for i, s in enumerate(seen)
    ):
        return first
    return sum((each.faces[each.index] for each in seen[1:]), first[seen[0].index])


class FlowTracker(Tracker):
    """Follows any number of faces, keeps their ids while they are hidden, and smooths them."""

    def reset(self) -> None:
        super().reset()
        self.tracks: list[Track] = []
        self.search = Search(self.finder)
        self.scene = Appearance(np.empty(0), 0.0)
        """What the previous frame looked like."""
        self.interruption: Interruption | None = None

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        scene, resized = frame_appearance(picture), picture.shape != self.shape
        transition = Transition.CUT if resized else transition_between(self.scene, scene)
        cut = transition is Transition.CUT
        visible = [] if resized else [track for track in self.tracks if not track.unseen]
        for track in self.tracks:
            track.unseen += elapsed
            track.transition = transition
        resumed = self.resume(scene, cut and not resized, elapsed)
        followed = self.follow(picture, visible + resumed)

        if boxes is not None:
            self.adopt(picture, self.finder.refine(picture, list(map(Roi.of_box, boxes))))
        elif not self.finder.has_enough(len(followed)):
            known = gathered([t.last for t in followed]) if followed else self.finder.no_faces()
            missing = [t.expected_roi() for t in self.tracks if t.unseen and not resized]
            urgent = cut or len(followed) < len(visible)
            faces = self.search(picture, known, missing, elapsed, urgent)
            if len(faces) > len(known):
                self.adopt(picture, faces[len(known) :])

        # A cut ends the ids of hidden faces. If any face was followed through it, it was no cut.
        if cut and all(track.unseen for track in visible):
            ended = [t for t in self.tracks if t.unseen and t.transition is Transition.CUT]
            self.tracks = [track for track in self.tracks if track not in ended]
            if ended or resized:
                self.interruption = None if resized else Interruption(self.scene, ended)
        self.tracks = [track for track in self.tracks if track.unseen <= THRESHOLDS.memory_seconds]
        self.scene = scene
        return self.report(picture, elapsed)

    def resume(self, scene: Appearance, cut: bool, elapsed: float) -> list[Track]:
        """Bring back and return the tracks of an interrupted scene, if this frame returns to it."""
        pause = self.interruption
        if pause is None:
            return []
        pause.seconds += elapsed
        if cut and (back := transition_between(pause.scene, scene)) is not Transition.CUT:
            for track in pause.tracks:
                track.unseen += pause.seconds
                track.transition, track.smoother = back, Smoother(self.finder.layout)
            self.tracks = sorted(self.tracks + pause.tracks, key=lambda track: track.id)
            self.interruption = None
            return pause.tracks
        if pause.seconds > THRESHOLDS.flash_seconds:
            self.interruption = None
        return []

    def report(self, picture: Picture, elapsed: float) -> Faces:
        """Return the faces that this frame shows, finished and smoothed."""
        shown = [track for track in self.tracks if not track.unseen]
        if not shown:
            return self.finder.no_faces()
        faces = self.finder.locator.finish(picture, gathered([track.last for track in shown]))
        rows = stacked(faces)
        if self.smooth:
            for i, track in enumerate(shown):
                rows[i] = track.smoother(rows[i], track.last.roi.side, elapsed)
        return unstacked(rows, faces, np.array([track.id for track in shown]))

    def observe(self, picture: Picture, faces: Faces) -> list[Observation]:
        """Return an observation of each face."""
        visibility = self.finder.locator.visibility(faces).tolist()
        return [Observation(picture, faces, i, each) for i, each in enumerate(visibility)]

    def observe_in(self, picture: Picture, rois: list[Roi]) -> list[Observation]:
        """Return an observation of whatever each ROI holds."""
        return self.observe(picture, self.finder.follow(picture, rois))

    def follow(self, picture: Picture, tracks: list[Track]) -> list[Track]:
        """Move the tracks onto this frame, and return those that have found their face."""

        def fits(track: Track, seen: Observation) -> bool:
            inside = 0 <= seen.roi.x < picture.shape[1] and 0 <= seen.roi.y < picture.shape[0]
            return inside and seen.score >= self.finder.min_score and track.mismatch(seen) < 1

        if not tracks:
            return []
        claims = []
        found = self.observe_in(picture, [track.expected_roi() for track in tracks])
        for track, seen in zip(tracks, found, strict=True):
            if not fits(track, seen):  # the face may have moved fast
                roi = track.flowed_roi(picture)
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
            apart = all(seen.roi.distance(t.last.roi) > THRESHOLDS.same_place for t in kept)
            if apart and not self.finder.has_enough(len(kept)):
                track.update(picture, seen)
                kept.append(track)
        return sorted(kept, key=lambda track: track.id)

    def adopt(self, picture: Picture, faces: Faces) -> None:
        """Give new faces to the hidden tracks that they match, and new tracks to the rest."""
        if not faces:
            return
        found = self.observe(picture, faces)
        hidden = [track for track in self.tracks if track.unseen]
        owners = match(found, hidden)
        clear = self.finder.locator.clarity(faces) >= finder.THRESHOLDS.clear
        places = [track.last.roi for track in hidden if track.transition is not Transition.CUT]
        for i, seen in enumerate(found):
            if i not in owners:
                if not clear[i] and any(seen.roi.distance(p) < THRESHOLDS.nearby for p in places):
                    continue  # This may be a hidden track's face, but too covered to compare.
                owners[i] = Track(self.new_id(), seen)
                self.tracks.append(owners[i])
            track = owners[i]
            track.update(picture, seen)
            track.smoother = Smoother(faces.layout)
            if track.transition is Transition.CUT:  # A jump across a cut is not motion.
                track.velocity = (0.0, 0.0)


def match(found: list[Observation], hidden: list[Track]) -> dict[int, Track]:
    """Return, by index in `found`, the hidden track that is alike in appearance, place and size."""
    if not hidden:
        return {}
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    def cost(seen: Observation, track: Track) -> float:
        apart = min(seen.roi.distance(roi) for roi in (track.last.roi, track.expected_roi()))
        reach = THRESHOLDS.reach + THRESHOLDS.reach_a_second * track.unseen
        motion = apart / reach + abs(math.log(seen.roi.side / track.last.roi.side))
        mismatch = track.mismatch(seen)
        return min(max(mismatch, THRESHOLDS.appearance_weight * mismatch + motion), 1.0)

    costs = np.array([[cost(seen, track) for track in hidden] for seen in found])
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(i): hidden[j] for i, j in pairs if costs[i, j] < 1}
