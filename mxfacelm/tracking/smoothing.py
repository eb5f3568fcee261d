"""Smoothing that holds still points still, and lets moving ones go at once."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import Layout


@dataclass(frozen=True)
class Rates:
    """How fast a group of points follows its measurements. Rates are per second."""

    resting: float = 1.5
    """The rate of a group at rest. It is low, because what changes then is noise."""
    moving: float = 9.0
    """What is added for a group that has moved by `noise`. It grows with the fourth power of the
    distance, so that a group which has moved twice as far is followed at once."""
    noise: float = 0.006
    """The distance in ROI sides at which motion begins to stand out from the network's noise."""
    pupil_noise: float = 0.004
    """The same for the pupils, which are measured in a closer crop and make small jumps."""
    momentum: float = 0.1
    """The share of a group's added rate that lasts into the next frame. Without it, the last small
    step of a quick movement would be taken for noise, and a blink would stop short."""


RATES = Rates()


@lru_cache(maxsize=8)
def _groups(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Return the group of each row of a `Smoother`'s state, and each group's gain.

    The gain turns the group's sum of squared distances into their mean, in units of its noise.
    """
    count = len(layout.motion_groups)
    of_point = np.empty(len(layout), np.intp)
    for number, members in enumerate(layout.motion_groups):
        of_point[list(members)] = number
    groups = np.concatenate([of_point, of_point + count, [2 * count] * 2])
    noise = np.array([RATES.noise] * 2 * count + [RATES.pupil_noise])
    return groups, 1 / (np.bincount(groups) * noise**2)


def stacked(faces: Faces) -> np.ndarray:
    """Return the 3-D points, the 2-D points and the pupils as rows of one array (N, 2K + 2, 3)."""
    count = faces.points.shape[1]
    rows = np.zeros((len(faces.points), 2 * count + 2, 3), np.float32)
    rows[:, :count] = faces.points
    rows[:, count:-2, :2] = faces.points_2d
    rows[:, -2:, :2] = faces.pupils
    return rows


def unstacked(rows: np.ndarray, faces: Faces, ids: np.ndarray) -> Faces:
    """Return the faces with these ids, and with their coordinates from `stacked` rows."""
    count = faces.points.shape[1]
    points = rows[:, :count].copy()
    points[..., 2] -= points[..., 2].sum(1, keepdims=True) / count
    points_2d, pupils = rows[:, count:-2, :2], rows[:, -2:, :2].copy()
    scores, confidence = faces.scores.copy(), faces.confidence.copy()  # the caller may change them
    return Faces(points, scores, confidence, ids, points_2d, pupils, faces.layout)


class Smoother:
    """Smooths the coordinates of one face. What is NaN stays NaN, and spoils nothing else."""

    def __init__(self, layout: Layout) -> None:
        self.groups, self.gains = _groups(layout)
        self.last: np.ndarray | None = None
        self.carried: np.ndarray | float = 0.0

    def __call__(self, measured: np.ndarray, side: float, elapsed: float) -> np.ndarray:
        """Return the rows to report for a face's `stacked` rows (2K + 2, 3).

        `side` is the side of its ROI in pixels, and `elapsed` the seconds since the previous call.
        """
        if self.last is None:
            self.last = measured.copy()
            return self.last
        change = measured - self.last
        squares = change * change
        moved = np.bincount(self.groups, squares[:, 0] + squares[:, 1]) * self.gains
        rates = moved * moved * (RATES.moving / side**4)
        lag = np.exp((np.maximum(rates, self.carried) + RATES.resting) * -elapsed)
        self.carried = rates * RATES.momentum
        change *= lag.astype(np.float32).take(self.groups)[:, None]
        self.last = measured - change
        return self.last
