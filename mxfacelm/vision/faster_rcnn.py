"""Runs the paper's Faster R-CNN. It has no ONNX form, so it needs MXNet."""

from functools import partial

import cv2
import numpy as np

from mxfacelm.geometry import Picture, head_squares, resized
from mxfacelm.runtime.model import Model
from mxfacelm.vision.detectors import Detections, Sweep


def fitted(picture: Picture, short_side: int) -> tuple[np.ndarray, float]:
    """The picture scaled to this short side, or to a long side of 5/3 of it; and the scale."""
    sides = picture.shape[:2]
    scale = min(short_side / min(sides), short_side * 5 // 3 / max(sides))
    return resized(picture, scale), scale


class FasterRcnnDetector:
    """One look at the picture, at the size that the network was trained at."""

    sure = 0.5
    CANDIDATE = 0.3

    def __init__(self, model: Model) -> None:
        self.graph, self.size = model.graphs["model"], model.size

    def sweeps(self, shape: tuple[int, ...], min_face: float) -> list[Sweep]:
        return [Sweep(partial(self.above, min_face), self.size**2 * 5 / 3)]

    def above(self, min_face: float, picture: Picture) -> Detections:
        """The faces whose squares have a side of `min_face` pixels or more."""
        image, scale = fitted(picture, self.size)
        # A thin picture would have fewer anchors than the graph takes proposals.
        below, beside = (max(self.size - side, 0) for side in image.shape[:2])
        image = cv2.copyMakeBorder(
            image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(128,) * 3
        )
        scores, boxes = self.graph(image[None])
        squares, scores = head_squares(boxes[0] / scale), scores[0, :, 0]
        keep = (scores >= self.CANDIDATE) & (squares[:, 2] >= min_face)
        return Detections(squares[keep], scores[keep])
