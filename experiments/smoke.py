"""Made-up data and tiny recipes, with which `SCALE=smoke` checks the pipeline."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import mxfacelm
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.inputs.images import read_image
from mxfacelm.training.recipe import Recipe

PORTRAITS = ("astronaut", "grace_hopper")
SIDE = 192


@cache
def _portrait(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a bundled photo, and the points (68, 3) that the default model finds in it."""
    image = read_image(Path(mxfacelm.__file__).parent / "photos" / f"{name}.jpg")
    return image, mxfacelm.Landmarker(max_faces=1).detect(image).points[0]


def samples() -> Iterator[Sample]:
    """Yield a stand-in for any record set: the portraits, panned and turned from frame to frame."""
    for name in PORTRAITS:
        image, points = _portrait(name)
        face = Roi.of_points(points)
        for frame in range(12):
            roi = face.moved(0.02 * face.side * frame, 0).scaled(2).turned(math.radians(frame - 6))
            moved = roi.to_crop(points) * SIDE + np.array([1, 1, 0]) * (SIDE - 1) / 2
            jpeg = cv2.imencode(".jpg", crop(image, roi, SIDE)[..., ::-1])[1].tobytes()
            pose = np.array([8.0 * frame, 0, 0])  # made up, to fill each yaw bin
            yield Sample(f"{name}/{frame:06}", jpeg, moved, pose=pose, group=name)


def shrunk(recipe: Recipe) -> Recipe:
    """Return the recipe with one small hourglass and a few steps."""
    options = recipe.options | {"size": 32, "stacks": 1, "levels": 1}
    return replace(recipe, options=options, batch=8, epochs=2, epoch_size=64, drops=(1,))
