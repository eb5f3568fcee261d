"""Median flow (Kalal et al.), as in Cai et al., section 2.2."""

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, crop
from mxfacelm.geometry.roi import Roi

WINDOW, SIZE = 2.5, 192
"""Flow is computed in a grey crop whose side is this many face ROIs and this many pixels."""
GRID_WIDTH = 0.15
"""The width of each landmark's 4 × 4 grid, in sides of the face's ROI."""
MAX_ERROR = 10.0
"""The median forward-backward error, in pixels of that crop, above which tracking has failed."""

_GRID = np.reshape(np.meshgrid(*[np.arange(-2, 2) / 3] * 2), (2, 16)).T


def grid_points(landmarks: np.ndarray, width: float) -> np.ndarray:
    """Return 80 points (80, 2): each of five landmarks, and 15 more in a grid around it."""
    return (landmarks[:, None] + width * _GRID).reshape(-1, 2).astype(np.float32)


def _lucas_kanade(
    a: np.ndarray, b: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(a, b, points, points.copy(), winSize=(15, 15))
    return moved, found[:, 0] == 1


def median_flow(
    before: np.ndarray, after: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """Return the shift (2,) and scale of `points` (M, 2) between two grey images, or None.

    Only points whose forward-backward error is at most the median take part. The result is None
    if that median is too large.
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


def flow_window(picture: Picture, roi: Roi) -> np.ndarray:
    """Return the grey crop in which the flow of the face in this ROI is computed."""
    return cv2.cvtColor(crop(picture, roi.scaled(WINDOW), SIZE), cv2.COLOR_RGB2GRAY)


def flowed(before: np.ndarray, picture: Picture, roi: Roi, five_points: np.ndarray) -> Roi | None:
    """Return where a face's ROI has moved to in `picture`, or None if the flow fails.

    `before` is the face's `flow_window` a frame earlier, when it had `five_points` (5, 2 or 3).
    """
    window = roi.scaled(WINDOW)
    landmarks = (window.to_crop(five_points[:, :2]) + 0.5) * SIZE - 0.5
    grid = grid_points(landmarks, GRID_WIDTH * SIZE / WINDOW)
    motion = median_flow(before, flow_window(picture, roi), grid)
    if motion is None:
        return None
    x, y = window.to_picture(motion[0] / SIZE).tolist()
    return Roi(x, y, roi.side * motion[1], roi.angle)
