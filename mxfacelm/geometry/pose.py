"""Head pose from 3-D points."""

from functools import cache
from pathlib import Path

import numpy as np

MEAN_FACE = Path(__file__).parents[1] / "weights" / "mean_face.txt"


@cache
def mean_face() -> np.ndarray:
    """The symmetric, frontal mean (68, 3) of the training labels, centred on the origin."""
    _header, *rows = MEAN_FACE.read_text().splitlines()
    return np.array([row.split() for row in rows], float)


def rotations(shape: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The rotations (N, 3, 3) that best turn a centred `shape` (K, 3) onto `points` (N, K, 3)."""
    u, _, vt = np.linalg.svd((points - points.mean(1, keepdims=True)).transpose(0, 2, 1) @ shape)
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]  # never a reflection
    return u @ vt


def similarities(shape: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit `scale * shape @ rotation.T + shift` to points by least squares (Umeyama, 1991).

    `shape` is (K, 3) and `points` is (..., K, 3). Returns the scales (...), the rotations
    (..., 3, 3) and the shifts (..., 3). They are NaN for a face with an unknown coordinate.
    """
    middle, centres = shape.mean(0), points.mean(-2)
    centred = shape - middle
    covariance = (points - centres[..., None, :]).mT @ centred
    known = np.isfinite(covariance).all((-1, -2), keepdims=True)
    u, _, vt = np.linalg.svd(np.where(known, covariance, 0))
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]  # a reflection is no pose
    rotation = np.where(known, u @ vt, np.nan)
    scale = np.asarray((rotation * covariance).sum((-1, -2)) / (centred**2).sum())
    return scale, rotation, centres - scale[..., None] * (rotation @ middle)


def head_pose(points: np.ndarray) -> np.ndarray:
    """Yaw, pitch and roll (N, 3) in degrees, with AFLW2000's signs; NaN for points without depth.

    The head is the mean face turned by Rx(-pitch)·Ry(yaw)·Rz(roll), in the axes of the points.
    """
    if points.shape[1] != 68 or np.isnan(points).any():
        return np.full((len(points), 3), np.nan, np.float32)
    r = rotations(mean_face(), points)
    yaw = np.arcsin(np.clip(r[:, 0, 2], -1, 1))
    pitch = np.arctan2(r[:, 1, 2], r[:, 2, 2])
    roll = np.arctan2(-r[:, 0, 1], r[:, 0, 0])
    return np.degrees(np.stack([yaw, pitch, roll], 1)).astype(np.float32)
