"""Reading cameras through OpenCV, which numbers them alike on every system."""

import time
from collections.abc import Iterator
from itertools import count

import cv2

from mxfacelm.errors import Error
from mxfacelm.inputs import opencv
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.selection import Selection

DEFAULT_RATE = 30.0
"""Frames a second for a camera that states no rate, which is what most webcams give."""


class Camera:
    """The frames of a camera, timed as they arrive."""

    live = True
    length = None
    sound = None

    def __init__(self, index: int, name: str, selection: Selection) -> None:
        self._name, self._selection = name, selection
        with opencv.silenced():
            self._capture = cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise Error(f"{name}: not found, in use, or not allowed")
        self.rate = max(self._capture.get(cv2.CAP_PROP_FPS), 0.0) or DEFAULT_RATE

    def __iter__(self) -> Iterator[Frame | None]:
        start = None
        for index in count():
            received, bgr = self._capture.read()
            if not received:
                raise Error(f"{self._name}: stopped sending after {index} frames")
            now = time.perf_counter()
            start = start or now
            if self._selection.is_over(now - start):
                return
            if self._selection.wants(index, now - start):
                yield Frame(index, now - start, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
            else:
                yield None

    def close(self) -> None:
        """Release the camera."""
        self._capture.release()
