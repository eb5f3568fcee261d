"""Cameras, through OpenCV, which numbers them alike on every system."""

import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import cv2

from mxfacelm.errors import Error
from mxfacelm.inputs.frames import Frame

_LOG: Any = getattr(cv2.utils, "logging", cv2)  # it moved between OpenCV 4.11 and 4.14


class Camera:
    """Frames from a camera, timed as they arrive."""

    live = True
    length = None
    sound = None

    def __init__(self, index: int, name: str) -> None:
        self._name = name
        level = _LOG.getLogLevel()
        _LOG.setLogLevel(0)  # each of its back ends would print its own failure
        self._capture = cv2.VideoCapture(index)
        _LOG.setLogLevel(level)
        if not self._capture.isOpened():
            raise Error(f"{name}: not found, in use, or not allowed")
        self.rate = max(self._capture.get(cv2.CAP_PROP_FPS), 0.0) or 30.0

    def __iter__(self) -> Iterator[Frame]:
        start = None
        for index in count():
            received, bgr = self._capture.read()
            if not received:
                raise Error(f"{self._name}: stopped sending after {index} frames")
            now = time.perf_counter()
            start = start or now
            yield Frame(index, now - start, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))

    def close(self) -> None:
        """Release the camera."""
        self._capture.release()
