"""Smoothing that holds still points still, and lets moving ones go at once."""

from functools import cache

import numpy as np

from mxfacelm.geometry.layouts import Layout

RESTING_RATE = 1.5
"""How fast, per second, a point at rest follows its measurements."""
NOISE, NOISE_RATE = 0.006, 9.0
"""A part that has moved by NOISE ROI sides follows at NOISE_RATE; the rate grows with the
fourth power of the distance."""


@cache
def _part_means(layout: Layout) -> np.ndarray:
    """The matrix (K, K) that gives each point the mean over its part."""
    count = len(layout)
    matrix = np.zeros((count, count), np.float32)
    for part in layout.motion_groups or [range(count)]:
        matrix[np.ix_(part, part)] = 1 / len(part)
    return matrix


def smoothed(
    layout: Layout, last: np.ndarray, measured: np.ndarray, side: float, elapsed: float
) -> np.ndarray:
    """The points (K, 3) to report, `elapsed` seconds after `last`, for an ROI of this side."""
    change = measured - last
    moved = _part_means(layout) @ (change[:, 0] ** 2 + change[:, 1] ** 2)
    exponent = (
        moved * moved * (-elapsed * NOISE_RATE / (NOISE * side) ** 4) - elapsed * RESTING_RATE
    )
    points = measured - change * np.exp(exponent)[:, None]
    points[:, 2] -= points[:, 2].sum() / len(points)
    return points
