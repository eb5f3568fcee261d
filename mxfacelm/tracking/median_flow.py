"""Median flow (Kalal et al.), as in Cai et al., section 2.2."""

import cv2
import numpy as np

from mxfacelm.geometry import Picture, crop, five_points, from_crop, to_crop

WINDOW, SIZE = 2.5, 192
"""Flow is computed in a grey crop of this many face squares and pixels."""
GRID_WIDTH = 0.15
"""Of each landmark's 4 × 4 grid, in face squares."""
MAX_ERROR = 10.0
"""The median forward-backward error, in pixels of that crop, above which tracking has failed."""

_GRID = np.reshape(np.meshgrid(*[np.arange(-2, 2) / 3] * 2), (2, 16)).T


def grid_points(landmarks: np.ndarray, width: float) -> np.ndarray:
    """The 80 points (80, 2): each of five landmarks, and 15 more in a grid around it."""
    return (landmarks[:, None] + width * _GRID).reshape(-1, 2).astype(np.float32)


def _lucas_kanade(
    a: np.ndarray, b: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(a, b, points, points.copy(), winSize=(15, 15))
    return moved, found[:, 0] == 1


def median_flow(
    before: np.ndarray, after: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """The shift (2,) and scale of `points` (M, 2) between two grey images; None if it fails.

    Only points whose forward-backward error is at most the median take part.
    """
    forward, there = _lucas_kanade(before, after, points)
    backward, back = _lucas_kanade(after, before, forward)
    errors = np.where(there & back, np.linalg.norm(points - backward, axis=1), np.inf)
    if np.median(errors) > MAX_ERROR:
        return None
    good = errors <= np.median(errors)
    old, new = points[good], forward[good]
    i, j = np.triu_indices(len(old), 1)
    was, now = (np.linalg.norm(p[i] - p[j], axis=1) for p in (old, new))
    return np.median(new - old, axis=0), float(np.median((now + 1e-3) / (was + 1e-3)))


def surroundings(picture: Picture, square: np.ndarray) -> np.ndarray:
    """The grey crop in which a face's flow is computed."""
    return cv2.cvtColor(crop(picture, square * (1, 1, WINDOW, 1), SIZE), cv2.COLOR_RGB2GRAY)


def flowed(
    before: np.ndarray, picture: Picture, square: np.ndarray, points: np.ndarray
) -> np.ndarray | None:
    """Where a face's square is in `picture`, given its `surroundings` and points a frame before."""
    window = square * (1, 1, WINDOW, 1)
    landmarks = (to_crop(five_points(points)[:, :2], window) + 0.5) * SIZE - 0.5
    grid = grid_points(landmarks, GRID_WIDTH * SIZE / WINDOW)
    motion = median_flow(before, surroundings(picture, square), grid)
    if motion is None:
        return None
    return np.array([*from_crop(motion[0] / SIZE, window), square[2] * motion[1], square[3]])
