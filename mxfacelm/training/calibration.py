"""The pictures from which an int8 export learns the range of each layer's values.

They are cut from the photos in the package, so a run can be exported after its data has gone.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.training import augment
from mxfacelm.training.recipe import Augmentation

PHOTOS = Path(__file__).parents[1] / "photos"
SUBJECTS = {
    "astronaut": [Roi(224, 132, 113), Roi(204, 101, 32), Roi(246, 103, 32)],
    "grace_hopper": [Roi(265, 249, 218), Roi(223, 192, 61), Roi(305, 188, 61)],
    "coffee": [],
    "rocket": [],
}
"""The bundled photos, each with the ROIs of its face and of its two eyes."""


def bundled_photos() -> list[Sample]:
    """Return the photos in the package, without labels."""
    return [Sample(name, (PHOTOS / f"{name}.jpg").read_bytes()) for name in SUBJECTS]


def calibration_batches(side: int) -> Iterator[np.ndarray]:
    """Yield batches (N, side, side, 3) of faces, eyes and scenery in many colours and sizes."""
    rng, how = np.random.default_rng(0), Augmentation(sharpen=0.4, noise=0.2)
    views = []
    for photo in bundled_photos():
        image, rois = photo.decode(), SUBJECTS[photo.name]
        whole = Roi(image.shape[1] / 2, len(image) / 2, len(image) / 2)
        views += [(image, roi) for roi in [whole, *rois, *rois[:1] * 3]]
    for _ in range(32):
        crops = []
        for image, roi in views:
            roi = augment.jitter(roi, rng, 0.06, 0.15).turned(math.radians(rng.normal(0, 20)))
            crops.append(
                cv2.flip(crop(image, roi, side), 1)
                if rng.random() < 0.5
                else crop(image, roi, side)
            )
        yield np.array([augment.degrade(each, rng, how) for each in crops])
