"""The default tracker.

Each face's next ROI comes from its own landmarks, and the face score checks it. Median flow steps
in when that fails, and new faces are sought on a budget.
"""

import math
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from mxfacelm.faces import Faces, gathered
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi
from mxfacelm.tracking.appearance import Appearance, frame_appearance
from mxfacelm.tracking.darkness import DARK_LEVEL, Brightened
from mxfacelm.tracking.search import Search
from mxfacelm.tracking.smoothing import Smoother, stacked, unstacked
from mxfacelm.tracking.track import Observation, Track
from mxfacelm.tracking.tracker import Tracker
from mxfacelm.tracking.transitions import Transition, change_of_scene, transition_between
from mxfacelm.vision import finder


@dataclass(frozen=True)
class Thresholds:
    """When ids begin and end. Distances between ROIs are in their sides."""

    memory_seconds: float = 2.0
    """How long a hidden face keeps its id."""
    flash_seconds: float = 0.5
    """A scene that returns within this time, or after a single frame, keeps its ids."""
    unchanged: float = 0.06
    """The distance in colours under which a followed face is the same, without the network."""
    same_place: float = 0.3
    """The distance up to which two tracks have met on one face."""
    reach: float = 2.0
    """How far a hidden face may turn up from where it was expected."""
    reach_a_second: float = 2.0
    """How much farther it may do so for each second that it was hidden."""
    growth_weight: float = 2.0
    """The distance that a change in size by a factor of e counts as."""
    motion_weight: float = 0.15
    """The appearance distance that a jump of that whole reach counts as."""
    unmatched: float = 0.9
    """The cost of leaving a face without a track, which is above that of any allowed match."""


THRESHOLDS = Thresholds()


@dataclass
class Interruption:
    """The tracks that the last cut ended, kept in case it was a flash or a dark frame."""

    scene: Appearance
    """The frame before the cut."""
    tracks: list[Track]
    seconds: float = 0.0
    """The time since the cut."""


class FlowTracker(Tracker):
    """Follows any number of faces, keeps their ids while they are hidden, and smooths them."""

    def reset(self) -> None:
        super().reset()
        self.tracks: list[Track] = []
        self.search = Search(self.finder)
        self.recent: list[Appearance] = []
        """What the previous frame looked like, and then the one before it."""
        self.interruption: Interruption | None = None

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        scene, resized = frame_appearance(picture), picture.shape != self.shape
        change = change_of_scene([] if resized else self.recent, scene, elapsed)
        transition = change.transition
        cut = Transition.CUT in transition
        if scene.brightness < DARK_LEVEL:
            picture = Brightened(picture)
        visible = [] if resized else self.shown()
        for track in self.tracks:
            track.unseen += elapsed
            track.transition = transition
        resumed = self.resume(scene, change.abrupt, elapsed)
        followed = self.follow(picture, visible + resumed)

        if boxes is not None:
            self.adopt(picture, self.finder.search_boxes(picture, boxes))
        elif not self.finder.has_enough(len(followed)):
            picks = [track.last.face for track in followed]
            known = gathered(picks) if picks else self.finder.no_faces()
            missing = [] if resized else [track.expected_roi() for track in self.hidden()]
            urgent = cut or change.lit_up or any(track.unseen for track in visible)
            faces = self.search(picture, known, missing, elapsed, urgent)
            if len(faces) > len(known):
                self.adopt(picture, faces[len(known) :])

        self.tracks = [track for track in self.tracks if track.unseen <= THRESHOLDS.memory_seconds]
        # A cut ends the ids of hidden faces. If any face was followed through it, it was no cut.
        if cut and all(track.unseen for track in visible):
            ended = [t for t in self.hidden() if Transition.CUT in t.transition]
            self.tracks = [track for track in self.tracks if track not in ended]
            if ended and not change.final:
                self.interruption = Interruption(self.recent[0], ended)
        if change.final:
            self.interruption, self.recent = None, []
        self.recent = [scene, *self.recent[:1]]
        return self.report(picture, elapsed)

    def resume(self, scene: Appearance, cut: bool, elapsed: float) -> list[Track]:
        """At a second cut, restore and return the tracks that the first one ended."""
        pause = self.interruption
        if pause is None:
            return []
        pause.seconds += elapsed
        if cut:
            back = transition_between(pause.scene, scene, pause.seconds + elapsed)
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
        shown = self.shown()
        if not shown:
            return self.finder.no_faces()
        if fresh := [track.last for track in shown if not track.held]:
            finished = self.finder.locator.finish(picture, gathered([s.face for s in fresh]))
            for i, seen in enumerate(fresh):
                seen.face = finished, i
        faces = gathered([track.last.face for track in shown])
        rows = stacked(faces)
        if self.smooth:
            for i, track in enumerate(shown):
                rows[i] = track.smoother(rows[i], track.last.roi.side, elapsed)
        return unstacked(rows, faces, np.array([track.id for track in shown]))

    def observe(self, picture: Picture, faces: Faces) -> list[Observation]:
        """Return an observation of each face."""
        visibility = self.finder.locator.visibility(faces).tolist()
        return [Observation(picture, faces, i, each) for i, each in enumerate(visibility)]

    def follow(self, picture: Picture, tracks: list[Track]) -> list[Track]:
        """Move these tracks onto this frame, and return all that have found their face."""
        moving = [track for track in tracks if not (self.smooth and track.hold(picture))]
        self.claim(picture, {track: track.expected_roi() for track in moving})
        # A face that is still lost may have moved fast.
        flowed = {t: roi for t in moving if t.unseen and (roi := t.flowed_roi(picture))}
        self.claim(picture, flowed)
        return self.shown()

    def shown(self) -> list[Track]:
        """Return the tracks that have found their face in this frame."""
        return [track for track in self.tracks if not track.unseen]

    def hidden(self) -> list[Track]:
        """Return the tracks that have no face in this frame."""
        return [track for track in self.tracks if track.unseen]

    def claim(self, picture: Picture, expected: dict[Track, Roi]) -> None:
        """Look for a face in each track's ROI.

        One that has hardly changed stays with that track. Any other goes to the track that it
        matches closely, which may be a neighbour's. A loose match is left to the search, after
        which all faces can be compared.
        """
        if not expected:
            return
        found = self.observe(picture, self.finder.follow(picture, list(expected.values())))
        claims = [
            (track.colour_distance(seen), track, seen)
            for track, seen in zip(expected, found, strict=True)
            if seen.score >= self.finder.min_score
            and 0 <= seen.roi.x < picture.shape[1]
            and 0 <= seen.roi.y < picture.shape[0]
        ]
        taken, changed = [track.last.roi for track in self.shown()], []
        for change, track, seen in sorted(claims, key=itemgetter(0)):
            free = all(seen.roi.distance(roi) > THRESHOLDS.same_place for roi in taken)
            if free and not self.finder.has_enough(len(taken)):
                taken.append(seen.roi)
                if change < THRESHOLDS.unchanged:
                    track.update(picture, seen)
                else:
                    changed.append(seen)
        # After a jump in the lighting, a track that was lost in this light would win unfairly.
        rivals = [
            t for t in self.hidden() if t in expected or Transition.LIGHTING not in t.transition
        ]
        for i, track in match(changed, rivals, returning=False).items():
            track.update(picture, changed[i])

    def adopt(self, picture: Picture, faces: Faces) -> None:
        """Give new faces to the hidden tracks that they match, and new tracks to the rest."""
        if not faces:
            return
        found = self.observe(picture, faces)
        hidden, others = self.hidden(), [track.last for track in self.shown()] + found
        owners = match(found, hidden, returning=True)
        clear = self.finder.locator.clarity(faces) >= finder.THRESHOLDS.clear
        absent = [
            t.last
            for t in hidden
            if t not in owners.values() and Transition.CUT not in t.transition
        ]
        for i, seen in enumerate(found):
            if i not in owners:
                if seen.is_near(absent) and (not clear[i] or seen.is_near(others)):
                    continue  # This may be a hidden track's face, but too covered to compare.
                owners[i] = Track(self.new_id(), seen)
                self.tracks.append(owners[i])
            track = owners[i]
            track.update(picture, seen)
            track.smoother = Smoother(faces.layout)
            if Transition.CUT in track.transition:  # A jump across a cut is not motion.
                track.velocity = (0.0, 0.0)


def match(found: list[Observation], hidden: list[Track], returning: bool) -> dict[int, Track]:
    """Return, by index in `found`, the hidden track that is alike in appearance, place and size."""
    if not (found and hidden):
        return {}

    def cost(seen: Observation, track: Track) -> float:
        apart = min(seen.roi.distance(roi) for roi in (track.last.roi, track.expected_roi()))
        reach = THRESHOLDS.reach + THRESHOLDS.reach_a_second * track.unseen
        growth = abs(math.log(seen.roi.side / track.last.roi.side))
        motion = (apart + THRESHOLDS.growth_weight * growth) / reach
        if motion < 1:
            total = track.distance(seen) + THRESHOLDS.motion_weight * motion
            if total < track.allowed_distance(seen, returning):
                return total
        return THRESHOLDS.unmatched

    costs = np.array([[cost(seen, track) for track in hidden] for seen in found])
    pairs = [(0, costs.argmin())]
    if len(found) > 1:
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        pairs = list(zip(*linear_sum_assignment(costs), strict=True))
    return {int(i): hidden[j] for i, j in pairs if costs[i, j] < THRESHOLDS.unmatched}
