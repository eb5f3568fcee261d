"""Runs the Faster R-CNN of Hoang et al. It has no ONNX form, so its model needs MXNet."""

from functools import partial

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, resized
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.detectors.base import THRESHOLDS, Detections, Detector, PyramidLevel


def fitted(picture: Picture, short_side: int) -> tuple[np.ndarray, float]:
    """Return the picture resized to this short side, and the scale.

    The scale is less where the long side would be more than 5/3 of `short_side`.
    """
    sides = picture.shape[:2]
    scale = min(short_side / min(sides), short_side * 5 // 3 / max(sides))
    return resized(picture, scale), scale


class FasterRcnnDetector(Detector):
    """Makes one pass over the picture, at the size that the network was trained at."""

    threshold = 0.5

    def __init__(self, model: Model) -> None:
        self.graph, self.size = model.graphs["model"], model.size

    def pyramid(self, shape: tuple[int, ...], min_face: float) -> list[PyramidLevel]:
        return [PyramidLevel(partial(self._run, min_face), self.size**2 * 5 / 3)]

    def _run(self, min_face: float, picture: Picture) -> Detections:
        image, scale = fitted(picture, self.size)
        # A thin picture would have fewer anchors than the graph takes proposals.
        below, beside = (max(self.size - side, 0) for side in image.shape[:2])
        image = cv2.copyMakeBorder(
            image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(128,) * 3
        )
        scores, boxes = self.graph(image[None])
        likely = scores[0, :, 0] >= THRESHOLDS.candidate
        rois = [Roi.of_head_box(box) for box in boxes[0, likely] / scale]
        found = Detections(rois, scores[0, likely, 0])
        return found.take(i for i, roi in enumerate(rois) if roi.side >= min_face)
