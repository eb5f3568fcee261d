"""Head pose and position from 3-D points.

The axes are those of the points: x to the right, y down, and z away from the camera.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

MEAN_FACE = Path(__file__).parents[1] / "weights" / "mean_face.txt"

EYE_DISTANCE_MM = 63.0
"""The mean distance between an adult's pupils (Dodgson, 2004), which gives the mean face a size."""


@cache
def mean_face() -> np.ndarray:
    """Return the symmetric, frontal mean (68, 3) of the training labels, centred on the origin."""
    _header, *rows = MEAN_FACE.read_text().splitlines()
    return np.array([row.split() for row in rows], float)


def similarities(shape: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit `scale * shape @ rotation.T + shift` to points by least squares (Umeyama, 1991).

    `shape` is (K, D) and `points` is (..., K, D). Returns the scales (...), the rotations
    (..., D, D) and the shifts (..., D). They are NaN for a face with an unknown coordinate.
    """
    middle, centres = shape.mean(0), points.mean(-2)
    centred = shape - middle
    covariance = (points - centres[..., None, :]).mT @ centred
    known = np.isfinite(covariance).all((-1, -2), keepdims=True)
    u, _, vt = np.linalg.svd(np.where(known, covariance, 0))
    u[..., -1] *= np.linalg.det(u @ vt)[..., None]  # a reflection is no pose
    rotation = np.where(known, u @ vt, np.nan)
    scale = np.asarray((rotation * covariance).sum((-1, -2)) / (centred**2).sum())
    return scale, rotation, centres - scale[..., None] * (rotation @ middle)


def rotations(shape: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the rotations (N, 3, 3) that best turn a `shape` (K, 3) onto `points` (N, K, 3)."""
    return similarities(shape, points)[1]


def head_angles(rotations: np.ndarray) -> np.ndarray:
    """Return yaw, pitch and roll (N, 3) in degrees, of rotations (N, 3, 3).

    R = Ry(yaw)·Rx(−pitch)·Rz(roll): the head first turns, then nods, then tilts. This order has no
    singularity in profile.
    """
    yaw = np.arctan2(rotations[:, 0, 2], rotations[:, 2, 2])
    pitch = np.arcsin(rotations[:, 1, 2].clip(-1, 1))
    roll = np.arctan2(rotations[:, 1, 0], rotations[:, 1, 1])
    return np.degrees(np.stack([yaw, pitch, roll], 1))


def aflw2000_angles(rotations: np.ndarray) -> np.ndarray:
    """Return yaw, pitch and roll (N, 3) in degrees as the AFLW2000 benchmark defines them.

    There R = Rx(−pitch)·Ry(yaw)·Rz(roll), so pitch and roll are ill-defined near a yaw of ±90°.
    """
    yaw = np.arcsin(rotations[:, 0, 2].clip(-1, 1))
    pitch = np.arctan2(rotations[:, 1, 2], rotations[:, 2, 2])
    roll = np.arctan2(-rotations[:, 0, 1], rotations[:, 0, 0])
    return np.degrees(np.stack([yaw, pitch, roll], 1))


def head_positions(
    shape: np.ndarray, points: np.ndarray, focal_length: float, centre: np.ndarray
) -> np.ndarray:
    """Return where the mean face's origin lies (N, 3) in a pinhole camera's axes, in millimetres.

    `shape` (K, 3) holds points of the mean face, and `points` (N, K, 3) the same points in pixels.
    `focal_length` and the principal point `centre` (2,) are in pixels. The orthographic fit of the
    shape is the first guess, which is then refined under full perspective.
    """
    eyes = mean_face()[36:48].reshape(2, 6, 3).mean(1)
    shape = shape * (EYE_DISTANCE_MM / np.linalg.norm(eyes[0] - eyes[1]))
    rays = (points.astype(float) - (*centre, 0)) / focal_length
    scales, turns, shifts = similarities(shape, rays)
    positions = np.full((len(points), 3), np.nan, np.float32)
    for i in np.flatnonzero(scales > 0):
        guess = np.array([*shifts[i, :2], 1])[:, None] / scales[i]
        seen, turn = rays[i, :, :2].copy(), cv2.Rodrigues(turns[i])[0]
        _, shift = cv2.solvePnPRefineLM(shape, seen, np.eye(3), np.zeros(4), turn, guess)
        positions[i] = shift.ravel()
    return positions
