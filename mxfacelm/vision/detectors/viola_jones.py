"""OpenCV's frontal Haar cascade, which is the detector of Cai et al., section 2.3."""

import threading
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mxfacelm.geometry.pictures import Picture, resized
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors.base import Detections, Detector, PyramidLevel

ROI_SIDE, ROI_DROP = 1.02, 0.155
"""The ROI's side, and how far its centre lies below the box's, in sides of this detector's box."""


class ViolaJones(Detector):
    """Finds frontal, upright faces. A score grows with the number of windows that agree."""

    threshold = 0.0

    def __init__(self) -> None:
        folder = Path(cv2.__file__).with_name("data")
        self.cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt.xml"))
        self.lock = threading.Lock()  # the classifier keeps state while it runs

    def pyramid(self, shape: tuple[int, ...], min_face: float) -> list[PyramidLevel]:
        cost = shape[0] * shape[1] * (80 / min_face) ** 2
        return [PyramidLevel(partial(self._run, min_face), cost)]  # OpenCV has a pyramid inside

    def _run(self, min_face: float, picture: Picture) -> Detections:
        grey = cv2.cvtColor(resized(picture, 1), cv2.COLOR_RGB2GRAY)
        with self.lock:
            boxes, votes = self.cascade.detectMultiScale2(grey, 1.1, 3, 0, (int(min_face),) * 2)
        rois = [
            Roi(x + (side - 1) / 2, y + (side - 1) / 2 + ROI_DROP * side, ROI_SIDE * side)
            for x, y, side, _ in np.reshape(boxes, (-1, 4)).tolist()
        ]
        return Detections(rois, 1 - 0.8 ** np.array(votes, np.float32))
