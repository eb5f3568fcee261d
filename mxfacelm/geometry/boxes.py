"""Arithmetic on boxes. A box is x0, y0, x1, y1 in pixels, along the picture's axes."""

import numpy as np


def tight_boxes(points: np.ndarray) -> np.ndarray:
    """Return the smallest boxes (..., 4) that hold the points (..., K, 2 or 3)."""
    xy = np.ascontiguousarray(points[..., :2].swapaxes(-1, -2))  # rows reduce much faster
    return np.concatenate([xy.min(-1), xy.max(-1)], -1)


def box_areas(boxes: np.ndarray) -> np.ndarray:
    """Return the areas (...) of boxes (..., 4), in square pixels."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def box_sizes(boxes: np.ndarray) -> np.ndarray:
    """Return √(width · height) of boxes (..., 4): the face size that errors are divided by."""
    return np.sqrt(box_areas(boxes))


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the areas (N, M) that boxes (N, 4) share with boxes (M, 4)."""
    low = np.maximum(a[:, None, :2], b[:, :2])
    high = np.minimum(a[:, None, 2:], b[:, 2:])
    sides = np.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the intersection over union (N, M) of boxes (N, 4) and (M, 4)."""
    shared = intersections(a, b)
    return shared / (box_areas(a)[:, None] + box_areas(b) - shared + 1e-9)
