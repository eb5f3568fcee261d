"""Runs the default detector, `nets.lite.LiteDetector`, on a pyramid."""

import math
from functools import partial

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, resized
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.detectors.base import THRESHOLDS, Detections, Detector, PyramidLevel, suppress
from mxfacelm.vision.odds import sigmoid

SMALLEST_SIDE, LARGEST_SIDE = 12, 110
"""The sides of the ROIs that the network finds well, in pixels of its input."""
PYRAMID_STEP = 4
"""The ratio of two levels' scales. It is well within the range of sides, so that levels overlap."""
CALL_PIXELS = 4000
"""The fixed cost of running the network once, as the pixels that it reads in the same time."""


class LiteDetector(Detector):
    """Finds faces at any yaw and roll. A network without the roll finds only upright ones."""

    threshold = 0.7

    def __init__(self, model: Model) -> None:
        self.graph = model.graphs["model"]

    def pyramid(self, shape: tuple[int, ...], min_face: float) -> list[PyramidLevel]:
        scales = [SMALLEST_SIDE / min_face]
        while min(shape[:2]) * scales[0] > LARGEST_SIDE:
            scales.insert(0, scales[0] / PYRAMID_STEP)
        area = shape[0] * shape[1]
        return [PyramidLevel(partial(self.at, s), area * s * s + CALL_PIXELS) for s in scales]

    def at(self, scale: float, picture: Picture) -> Detections:
        """Return the faces that the network sees in the picture when it is resized by `scale`."""
        image = resized(picture, scale)
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        cells = self.graph(padded[None])[0][0]
        least = THRESHOLDS.candidate
        rows, columns = np.nonzero(cells[0] > math.log(least / (1 - least)))
        if not len(rows):
            return Detections([], np.empty(0, np.float32))
        logits, dx, dy, log_side, *roll = cells[:, rows, columns]
        angle = np.arctan2(roll[1], roll[0]) if roll else np.zeros_like(dx)
        side = 32 * np.exp(log_side)
        x = (8 * columns + 4 + dx * side) * (picture.shape[1] / width) - 0.5
        y = (8 * rows + 4 + dy * side) * (picture.shape[0] / height) - 0.5
        rois, scores = np.array([x, y, side / scale, angle]).T, sigmoid(logits)
        keep = suppress(rois, scores)
        keep = keep[side[keep] >= SMALLEST_SIDE]
        return Detections([Roi(*row) for row in rois[keep].tolist()], scores[keep])
