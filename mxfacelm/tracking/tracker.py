"""What all trackers share, and the one that does not track."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.images import read_image
from mxfacelm.vision.finder import Finder

FRAME_SECONDS = 1 / 30
"""The time between frames whose timestamps are missing, or do not advance."""
SHORTEST_SECONDS = 1e-6
"""A timestamp that advances by less than this has not advanced."""


def checked_flag(value: Any, name: str) -> bool:
    """Return a yes-or-no argument. Anything else in its place is probably a misplaced argument."""
    if value is None or (isinstance(value, int | np.bool_ | np.integer) and value in (0, 1)):
        return bool(value)
    raise Error(f"`{name}` is True or False, not {type(value).__name__}")


class Tracker:
    """Follows the faces of one video. Unlike a `Landmarker`, it belongs to one thread."""

    def __init__(
        self, finder: Finder, smooth: bool = True, boxes: np.ndarray | None = None
    ) -> None:
        self.finder, self.smooth, self.boxes = finder, smooth, boxes
        self.reset()

    def reset(self) -> None:
        """Forget every face, as for a new video. Its first frame gets the same `boxes`."""
        self.time: float | None = None
        self.shape: tuple[int, ...] = ()
        self.next_id = 0

    def update(self, image: Any, time: float | None = None, bgr: bool = False) -> Faces:
        """Return the faces in the next frame, an RGB array that is shown at `time` seconds.

        The tracker keeps no reference to the array, so the caller may reuse it.
        """
        if time is not None and not (isinstance(time, float | Real) and math.isfinite(time)):
            raise Error(f"a frame's time is a number of seconds or None, not {time!r}")
        bgr = checked_flag(bgr, "bgr")
        picture: Picture = image if hasattr(image, "region") else read_image(image, bgr)
        last = self.time
        # A NumPy timestamp would widen the points to float64, so it becomes a Python float.
        self.time = (last or 0.0) + FRAME_SECONDS if time is None else float(time)
        elapsed = 0.0 if last is None else self.time - last
        boxes = self.boxes if last is None else None
        faces = self.step(picture, FRAME_SECONDS if elapsed < SHORTEST_SECONDS else elapsed, boxes)
        self.shape = picture.shape
        return faces

    def annotated(self, frame: Frame) -> Frame:
        """Return the next frame of a video with its faces."""
        return replace(frame, faces=self.update(frame.picture, frame.time))

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        """Return the faces `elapsed` seconds after the last frame, or those in `boxes`."""
        raise NotImplementedError

    def new_id(self) -> int:
        """Return an id that no face of this video has had."""
        self.next_id += 1
        return self.next_id - 1

    def detect(self, picture: Picture, boxes: np.ndarray | None) -> Faces:
        """Return the faces in `boxes`, or without them, those that a full search finds."""
        return self.finder.find(picture) if boxes is None else self.finder.in_boxes(picture, boxes)


class FrameByFrame(Tracker):
    """Treats each frame as a photo. It does not smooth, and its ids count within a frame only."""

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        return self.detect(picture, boxes)
