"""The default tracker. Each face's next crop comes from its own landmarks; the face score checks
it; median flow steps in when that fails; and new faces are sought on a budget.
"""

import math
from dataclasses import replace

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry import Picture
from mxfacelm.tracking.looks import frame_look, unlike
from mxfacelm.tracking.median_flow import flowed, surroundings
from mxfacelm.tracking.search import Search
from mxfacelm.tracking.track import Sighting, Track
from mxfacelm.tracking.tracker import Tracker
from mxfacelm.vision.finder import CLEAR, IS_FACE

MEMORY_SECONDS = 2.0
"""How long a hidden face keeps its id."""
CUT = 0.25
"""Frames that are more `unlike` than this may lie on two sides of a cut."""


def sightings(picture: Picture, faces: Faces) -> list[Sighting]:
    rows = zip(faces.points, faces.confidence, faces.scores.tolist(), strict=True)
    return [Sighting(picture, *row) for row in rows]


def apart(a: np.ndarray, b: np.ndarray) -> float:
    """The distance between two squares' centres, in sides of the larger."""
    (x, y, side, _), (u, v, other, _) = a.tolist(), b.tolist()
    return math.hypot(x - u, y - v) / max(side, other)


class FlowTracker(Tracker):
    def reset(self) -> None:
        super().reset()
        self.tracks: list[Track] = []
        self.search = Search(self.finder)
        self.look: np.ndarray | None = None
        self.before: Picture | None = None

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        look = frame_look(picture)
        resized = picture.shape != self.shape
        cut = resized or self.look is None or unlike(look, self.look) > CUT
        visible = [] if resized else [track for track in self.tracks if not track.unseen]
        for track in self.tracks:
            track.unseen += elapsed
        seen = self.follow(picture, visible, cut) if visible else []

        faces = self.report(seen)
        if boxes is not None:
            self.adopt(picture, self.finder.in_boxes(picture, boxes), cut)
        elif not self.finder.full(len(seen)):
            missing = [track.expected() for track in self.tracks if track.unseen and not resized]
            urgent = cut or len(seen) < len(visible)
            self.adopt(picture, self.search(picture, faces, missing, elapsed, urgent), cut)
        # A cut ends the ids of hidden faces, but a face that is followed through shows it was none.
        memory = 0.0 if cut and all(track.unseen for track in visible) else MEMORY_SECONDS
        self.tracks = [track for track in self.tracks if track.unseen <= memory]
        self.look, self.before = look, picture
        shown = [track for track in self.tracks if not track.unseen]
        return faces if len(shown) == len(seen) else self.report(shown)

    def report(self, tracks: list[Track]) -> Faces:
        if not tracks:
            return self.finder.nobody()
        return Faces(
            np.array([track.points for track in tracks]),
            np.array([track.score for track in tracks], np.float32),
            np.array([track.confidence for track in tracks]),
            np.array([track.id for track in tracks]),
        )

    def look_in(self, picture: Picture, squares: list[np.ndarray]) -> list[Sighting]:
        """What each square holds. A locator without a face score leaves that to the detector."""
        if self.finder.locator.robust:
            return sightings(picture, self.finder.settle(picture, np.array(squares), quick=True))
        near = [self.finder.near(picture, square) for square in squares]
        squares = [f.squares[0] if len(f.scores) else s for f, s in zip(near, squares, strict=True)]
        faces = self.finder.settle(picture, np.array(squares), quick=True)
        scores = np.array([found.scores.max(initial=0) for found in near])
        return sightings(picture, replace(faces, scores=scores))

    def follow(self, picture: Picture, tracks: list[Track], cut: bool) -> list[Track]:
        """Move the tracks onto this frame. Returns those that have found their face."""

        def fits(track: Track, sighting: Sighting) -> bool:
            x, y = sighting.square[:2].tolist()
            inside = 0 <= x < picture.shape[1] and 0 <= y < picture.shape[0]
            return inside and sighting.score >= IS_FACE and track.strangeness(sighting, cut) < 1

        claims = []
        found = self.look_in(picture, [track.expected() for track in tracks])
        for track, sighting in zip(tracks, found, strict=True):
            if not fits(track, sighting):  # fast motion, perhaps
                assert self.before is not None
                before = surroundings(self.before, track.square)
                square = flowed(before, picture, track.square, track.points)
                if square is None:
                    continue
                sighting = self.look_in(picture, [square])[0]
                if not fits(track, sighting):
                    continue
            claims.append((track, sighting))

        if len(claims) > 1:  # where two tracks meet on one face, it goes to the one it looks like
            claims.sort(key=lambda claim: unlike(claim[0].clear_look, claim[1].look))
        seen: list[Track] = []
        for track, sighting in claims:
            if all(apart(sighting.square, other.square) > 0.3 for other in seen):
                track.see(sighting, self.smooth)
                seen.append(track)
        return sorted(seen, key=lambda track: track.id)

    def adopt(self, picture: Picture, faces: Faces, cut: bool) -> None:
        """Give new faces to the hidden tracks that they match, and new tracks to the rest."""
        if not len(faces):
            return
        found = sightings(picture, faces)
        hidden = [track for track in self.tracks if track.unseen]
        owners = self.match(found, hidden, cut)
        for i, sighting in enumerate(found):
            if i not in owners:
                near = not cut and any(apart(sighting.square, t.square) < 1 for t in hidden)
                if near and sighting.clarity < CLEAR:
                    continue  # it may be a hidden face, too covered to tell
                owners[i] = Track(self.next_id, sighting.points, sighting.look)
                self.tracks.append(owners[i])
                self.next_id += 1
            owners[i].see(sighting, smooth=False)
            if cut:  # the picture jumped, not the face
                owners[i].velocity = (0.0, 0.0)

    @staticmethod
    def match(found: list[Sighting], hidden: list[Track], cut: bool) -> dict[int, Track]:
        """The hidden track of each sighting that looks like one, in about its place and size."""
        if not hidden:
            return {}
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        def cost(sighting: Sighting, track: Track) -> float:
            distance = min(apart(sighting.square, s) for s in (track.square, track.expected()))
            strangeness = track.strangeness(sighting, cut)
            growth = abs(math.log(sighting.square[2] / track.square[2]))
            way = distance / (2 + 2 * track.unseen) + growth
            return min(max(strangeness, 0.5 * strangeness + way), 1.0)

        costs = np.array([[cost(sighting, track) for track in hidden] for sighting in found])
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {int(i): hidden[j] for i, j in pairs if costs[i, j] < 1}
