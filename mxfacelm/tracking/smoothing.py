"""Smoothing that holds still points still, and lets moving ones go at once."""

from functools import cache

import numpy as np

RESTING_RATE = 1.5
"""How fast, per second, a point at rest follows its measurements."""
NOISE, NOISE_RATE = 0.006, 9.0
"""A part that has moved by NOISE face squares follows at NOISE_RATE; the rate grows with the
fourth power of the distance."""

PARTS = (
    range(17), range(17, 22), range(22, 27), range(27, 36), (36, 39, 42, 45),
    (37, 38, 43, 44), (40, 41, 46, 47), (48, 54, 60, 64), (49, 50, 51, 52, 53, 61, 62, 63),
    (55, 56, 57, 58, 59, 65, 66, 67),
)  # fmt: skip
"""Points that move together. The upper lids and each lip are parts of their own, so that a blink
or a word is not averaged away by the rest of the face."""


@cache
def _part_means(count: int) -> np.ndarray:
    """The matrix (K, K) that gives each point the mean over its part."""
    matrix = np.zeros((count, count), np.float32)
    for part in PARTS if count == 68 else [range(count)]:
        matrix[np.ix_(part, part)] = 1 / len(part)
    return matrix


def smoothed(last: np.ndarray, measured: np.ndarray, side: float, elapsed: float) -> np.ndarray:
    """The points (K, 3) to report, `elapsed` seconds after `last`, for a square of this side."""
    change = measured - last
    moved = _part_means(len(last)) @ (change[:, 0] ** 2 + change[:, 1] ** 2)
    exponent = (
        moved * moved * (-elapsed * NOISE_RATE / (NOISE * side) ** 4) - elapsed * RESTING_RATE
    )
    points = measured - change * np.exp(exponent)[:, None]
    points[:, 2] -= points[:, 2].sum() / len(points)
    return points
