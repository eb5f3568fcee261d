"""The search for new faces in video, spread over frames."""

import math

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry import Picture
from mxfacelm.vision.detectors import Sweep
from mxfacelm.vision.finder import EVIDENCE, STRONG_EVIDENCE, Finder

PIXELS_A_SECOND = 100_000
"""What each sweep may read. Large faces are cheap to find, so they are found sooner."""
SOONEST, LATEST = 0.2, 1.0
"""The bounds on the seconds between two runs of a sweep."""
IDLE_HASTE = 6
"""How much more often the search runs while there is no face to follow."""


class Search:
    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.shape: tuple[int, ...] = ()
        self.sweeps: list[Sweep] = []
        self.waited: list[float] = []
        self.idle = math.inf
        """Seconds without a face since the last search that also turned the picture."""

    def __call__(
        self, picture: Picture, known: Faces, missing: list[np.ndarray], elapsed: float, now: bool
    ) -> Faces:
        """Faces other than the `known`: by the sweeps that are due, or by all of them `now`, and
        then near the `missing` squares.
        """
        finder, faces = self.finder, known
        if picture.shape != self.shape:
            self.shape, self.idle = picture.shape, math.inf
            self.sweeps = finder.detector.sweeps(picture.shape, finder.smallest(picture.shape))
            self.waited = [0.0] * len(self.sweeps)
        self.idle = 0.0 if len(known) else self.idle + elapsed
        if self.idle > 2 * LATEST and not missing:
            self.idle = 0.0
            return finder.find(picture, STRONG_EVIDENCE)

        for i, sweep in enumerate(self.sweeps):
            self.waited[i] += elapsed * (1 if len(known) else IDLE_HASTE)
            due = self.waited[i] >= min(max(sweep.pixels / PIXELS_A_SECOND, SOONEST), LATEST)
            if (now or due) and not finder.full(len(faces)):
                self.waited[i] = 0.0
                faces = finder.confirm(picture, sweep.run(picture), faces, STRONG_EVIDENCE)
        for square in missing:
            faces = finder.confirm(picture, finder.near(picture, square), faces, EVIDENCE)
        return faces[len(known) :]
