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
from mxfacelm.geometry import crop, from_crop, square_of_points, to_crop
from mxfacelm.geometry.pose import mean_face
from mxfacelm.inputs.images import read_image
from mxfacelm.training.recipes import Recipe
from mxfacelm.vision.detectors import ViolaJones

PORTRAITS = ("astronaut", "grace_hopper")
SIDE = 192


@cache
def _portrait(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A bundled photo, and made-up points: the mean face, placed where Viola-Jones finds one."""
    image = read_image(Path(mxfacelm.__file__).parent / "photos" / f"{name}.jpg")
    squares, scores = ViolaJones().above(64, image)
    shape = to_crop(mean_face(), square_of_points(mean_face()))
    return image, from_crop(shape, squares[scores.argmax()])


def samples() -> Iterator[Sample]:
    """Stand-ins for any record set: the portraits, panned and turned from frame to frame."""
    for name in PORTRAITS:
        image, points = _portrait(name)
        for frame in range(12):
            x, y, side, _ = square_of_points(points)
            square = np.array([x + 0.02 * side * frame, y, 2 * side, math.radians(frame - 6)])
            moved = to_crop(points, square) * SIDE + np.array([1, 1, 0]) * (SIDE - 1) / 2
            jpeg = cv2.imencode(".jpg", crop(image, square, SIDE)[..., ::-1])[1].tobytes()
            pose = np.array([8.0 * frame, 0, 0])  # made up, to fill each yaw bin
            yield Sample(f"{name}/{frame:06}", jpeg, moved, pose=pose, group=name)


def shrunk(recipe: Recipe) -> Recipe:
    """The recipe with one small hourglass and a few steps."""
    options = recipe.options | {"size": 32, "stacks": 1, "levels": 1}
    return replace(recipe, options=options, batch=8, epochs=2, epoch_size=64, drops=(1,))
