"""Detectors: they find the squares that locators look at."""

import math
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from mxfacelm.errors import Error
from mxfacelm.geometry.pictures import Picture, resized
from mxfacelm.runtime.model import Model
from mxfacelm.vision.locators import sigmoid


class Detections(NamedTuple):
    squares: np.ndarray
    """(N, 4): the paper's crop of each face, as far as the detector can tell it."""
    scores: np.ndarray
    """(N,)"""


class Sweep(NamedTuple):
    """One look at a whole picture, for faces in some range of sizes."""

    run: Callable[[Picture], Detections]
    pixels: float
    """How many it reads: a measure of its cost."""


class Detector(Protocol):
    sure: float
    """The score above which a detection needs no second opinion."""

    def sweeps(self, shape: tuple[int, ...], min_face: float) -> list[Sweep]:
        """Sweeps that together find faces of `min_face` pixels and up: the largest faces first."""


def suppress(squares: np.ndarray, scores: np.ndarray, overlap: float = 0.3) -> np.ndarray:
    """Non-maximum suppression: the indices to keep, best first."""
    side = squares[:, 2:3]
    boxes = np.concatenate([squares[:, :2] - side / 2, side, side], 1).tolist()
    return np.asarray(cv2.dnn.NMSBoxes(boxes, scores.tolist(), 0, overlap), int)


class LiteDetector:
    """Our detector, on a pyramid with steps of 4."""

    sure = 0.7
    CANDIDATE = 0.3
    SMALLEST = 12
    """The network finds squares from this many pixels up to about 150."""

    def __init__(self, model: Model) -> None:
        self.graph = model.graphs["model"]

    def sweeps(self, shape: tuple[int, ...], min_face: float) -> list[Sweep]:
        scales = [self.SMALLEST / min_face]
        while min(shape[:2]) * scales[0] > 110:
            scales.insert(0, scales[0] / 4)
        return [Sweep(partial(self.at, s), shape[0] * shape[1] * s * s + 4000) for s in scales]

    def at(self, scale: float, picture: Picture) -> Detections:
        """The faces that the network sees in the picture at one scale."""
        image = resized(picture, scale)
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        cells = self.graph(padded[None])[0][0]
        rows, columns = np.nonzero(cells[0] > math.log(self.CANDIDATE / (1 - self.CANDIDATE)))
        logits, dx, dy, log_side = cells[:, rows, columns]
        side = 32 * np.exp(log_side)
        x = (8 * columns + 4 + dx * side) * (picture.shape[1] / width) - 0.5
        y = (8 * rows + 4 + dy * side) * (picture.shape[0] / height) - 0.5
        squares, scores = np.array([x, y, side / scale, 0 * x]).T, sigmoid(logits)
        keep = suppress(squares, scores)
        keep = keep[side[keep] >= self.SMALLEST]
        return Detections(squares[keep], scores[keep])


class ViolaJones:
    """OpenCV's frontal Haar cascade: the detector of Cai et al., section 2.3."""

    sure = 0.0
    SIDE, DROP = 1.02, 0.155
    """The paper's crop against this detector's box: its side, and how far its centre is lower."""

    def __init__(self) -> None:
        folder = Path(cv2.__file__).with_name("data")
        self.cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt.xml"))
        self.lock = threading.Lock()  # the classifier keeps state while it runs

    def sweeps(self, shape: tuple[int, ...], min_face: float) -> list[Sweep]:
        return [Sweep(partial(self.above, min_face), shape[0] * shape[1] * (80 / min_face) ** 2)]

    def above(self, min_face: float, picture: Picture) -> Detections:
        """The faces of `min_face` pixels or more. Scores grow with the windows that agree."""
        grey = cv2.cvtColor(resized(picture, 1), cv2.COLOR_RGB2GRAY)
        with self.lock:
            boxes, votes = self.cascade.detectMultiScale2(grey, 1.1, 3, 0, (int(min_face),) * 2)
        x, y, side, _ = np.reshape(boxes, (-1, 4)).T
        squares = [
            x + (side - 1) / 2,
            y + (side - 1) / 2 + self.DROP * side,
            self.SIDE * side,
            0 * x,
        ]
        return Detections(np.array(squares).T, 1 - 0.8 ** np.array(votes, np.float32))


def make_detector(model: Model) -> Detector:
    """The detector that reads this kind of model."""
    if model.kind == "faster-rcnn":
        from mxfacelm.vision.faster_rcnn import FasterRcnnDetector

        return FasterRcnnDetector(model)
    if model.kind != "detector":
        raise Error("this model gives landmarks, and is no face detector")
    return LiteDetector(model)
