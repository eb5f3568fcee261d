"""A stand-in for the networks, so that tests of the output folder can run many jobs quickly.

Its one face tells what a result was made from: every x is the picture's width, every y is the
number in the model's name, and the 2-D points lie one pixel to the right.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from mxfacelm import Faces
from tests.inputs.samples import write_clip

FRAMES = 4


class StandIn:
    """Takes the place of `Landmarker`, and of its tracker."""

    num_points = 5

    @staticmethod
    def on_frame(index):
        """Tests replace this to act in the middle of a video."""

    def __init__(self, model, **_):
        self.fingerprint = model
        self._number = int(model.removeprefix("m")) if model.startswith("m") else 0

    def detect(self, image, boxes=None):
        points = np.tile(np.float32([image.shape[1], self._number, 0]), (1, 5, 1))
        ones = np.ones((1, 5), np.float32)
        return Faces(points, ones[:, 0], ones, np.zeros(1, int), points[..., :2] + (1, 0))

    def tracker(self, *_, **__):
        return self

    def annotated(self, frame):
        type(self).on_frame(frame.index)
        return replace(frame, faces=self.detect(frame.picture))


def tiny(path, width=16):
    """Write a grey photo or clip, whose modification time depends on its width."""
    path, image = Path(path), np.full((16, width, 3), 128, np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mp4":
        write_clip(path, [image] * FRAMES)
    else:
        Image.fromarray(image).save(path)
    os.utime(path, (width, width))
    return path
