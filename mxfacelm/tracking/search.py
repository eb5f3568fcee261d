"""The search for new faces in video, spread over frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors import PyramidLevel
from mxfacelm.vision.finder import THRESHOLDS, Finder


@dataclass(frozen=True)
class Schedule:
    """How often each level of the detector's pyramid runs."""

    pixels_a_second: float = 100_000
    """What each level may read. Large faces are cheap to find, so they are found sooner."""
    soonest: float = 0.2
    """The fewest seconds between two runs of a level."""
    latest: float = 1.0
    """The most seconds between two runs, which bounds how long a new face goes unnoticed."""
    idle_haste: float = 6
    """How many times as often the levels run while there is no face to spend the time on."""
    full_seconds: float = 2.0
    """The seconds without a face between two full searches, which also try a close-up."""

    def interval(self, level: PyramidLevel) -> float:
        """Return the seconds between two runs of this level."""
        return min(max(level.pixels / self.pixels_a_second, self.soonest), self.latest)


SCHEDULE = Schedule()


class Search:
    """Remembers when each pyramid level last ran, and runs those that are due."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.shape: tuple[int, ...] = ()
        self.levels: list[PyramidLevel] = []
        self.waited: list[float] = []
        self.idle = math.inf
        """The seconds without a face since the last full search."""

    def __call__(
        self, picture: Picture, known: Faces, missing: Sequence[Roi], elapsed: float, now: bool
    ) -> Faces:
        """Return the `known` faces and then any new ones, `elapsed` seconds after the last call.

        With `now`, every level runs. The `missing` ROIs, where faces were lost, are tried first.
        """
        finder, faces = self.finder, known
        if picture.shape != self.shape:
            self.shape, self.idle = picture.shape, math.inf
            self.levels = finder.detector.pyramid(self.shape, finder.smallest_face(self.shape))
            self.waited = [0.0] * len(self.levels)
        self.idle = 0.0 if known else self.idle + elapsed
        if self.idle > SCHEDULE.full_seconds and not missing:
            self.idle = 0.0
            return finder.search(picture, THRESHOLDS.strong_evidence)

        for roi in missing:
            if not finder.has_enough(len(faces)):
                found = finder.detector.near(picture, roi)
                faces = finder.confirm(picture, found, faces, THRESHOLDS.evidence)
        for i, level in enumerate(self.levels):
            self.waited[i] += elapsed * (1 if known else SCHEDULE.idle_haste)
            due = now or self.waited[i] >= SCHEDULE.interval(level)
            if due and not finder.has_enough(len(faces)):
                self.waited[i] = 0.0
                found = level.run(picture)
                faces = finder.confirm(picture, found, faces, THRESHOLDS.strong_evidence)
        return faces
