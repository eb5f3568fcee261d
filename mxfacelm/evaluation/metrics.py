"""Landmark and detection scores, computed as Hoang et al. compute them (section IV-B3)."""

from dataclasses import dataclass

import numpy as np

from mxfacelm.geometry.boxes import box_sizes, iou

AUC_THRESHOLDS = 100 * np.arange(70) / 999
"""The authors' thresholds, up to 7%. Their mean lies about 0.7 under the exact integral."""


def point_errors(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each point's 2-D distance (N, K), in percent of √(w·h) of the true points' box.

    A point without a label has the error NaN, and does not count towards the box.
    """
    xy = truth[..., :2]
    sizes = box_sizes(np.concatenate([np.fmin.reduce(xy, -2), np.fmax.reduce(xy, -2)], -1))
    return 100 * np.linalg.norm(predicted[..., :2] - xy, axis=-1) / sizes[..., None]


def nme(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each face's normalized mean error (N,) in percent. These are the terms of eq. 6."""
    return point_errors(predicted, truth).mean(-1)


def auc(errors: np.ndarray) -> float:
    """Return the area under the cumulative error curve up to 7%, in percent."""
    return 100 * float((errors[:, None] < AUC_THRESHOLDS).mean())


def yaw_bins(errors: np.ndarray, yaw: np.ndarray) -> tuple[float, ...]:
    """Return the mean errors for |yaw| up to 30°, up to 60°, and beyond. An empty bin is NaN."""
    bins = np.where(np.isnan(yaw), -1, np.digitize(np.abs(yaw), [30, 60], right=True))
    return tuple(float(errors[bins == i].mean()) if i in bins else np.nan for i in range(3))


@dataclass
class DetectionScore:
    """Recall of faces of 40 px or more at IoU 0.4, and false boxes of 32 px or more per image.

    A box is false if its IoU with every label, of whatever size, is under 0.2.
    """

    images: int = 0
    faces: int = 0
    found: int = 0
    false: int = 0

    def add(self, boxes: np.ndarray, labels: np.ndarray) -> None:
        """Count one image's boxes (N, 4) against its labels (M, 4)."""
        overlap = iou(labels, boxes)
        large = box_sizes(labels) >= 40
        self.images += 1
        self.faces += int(large.sum())
        self.found += int((overlap[large] >= 0.4).any(1).sum())
        self.false += int(((overlap < 0.2).all(0) & (box_sizes(boxes) >= 32)).sum())

    @property
    def recall(self) -> float:
        """The percentage of faces that were found."""
        return 100 * self.found / max(self.faces, 1)

    @property
    def false_per_image(self) -> float:
        """The mean number of false boxes in an image."""
        return self.false / max(self.images, 1)
