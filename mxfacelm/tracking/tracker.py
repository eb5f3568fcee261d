"""What all trackers share, and the one that does not track."""

import math
from dataclasses import replace

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.images import read_image
from mxfacelm.vision.finder import Finder

FRAME_SECONDS = 1 / 30
"""The time between frames whose timestamps are missing, or do not advance."""


class Tracker:
    """Follows the faces of one video. Unlike a `Landmarker`, it belongs to one thread."""

    def __init__(
        self, finder: Finder, smooth: bool = True, boxes: np.ndarray | None = None
    ) -> None:
        self.finder, self.smooth, self.boxes = finder, smooth, boxes
        self.reset()

    def reset(self) -> None:
        """Forget every face, as for a new video."""
        self.time: float | None = None
        self.shape: tuple[int, ...] = ()
        self.next_id = 0

    def update(self, image: Picture, time: float | None = None, bgr: bool = False) -> Faces:
        """The faces in the next frame, an RGB array shown at `time` seconds."""
        if time is not None and not math.isfinite(time):
            raise Error(f"a frame's time is a number of seconds or None, not {time}")
        picture = image if hasattr(image, "region") else read_image(image, bgr)
        last = self.time
        self.time = (last or 0.0) + FRAME_SECONDS if time is None else time
        elapsed = FRAME_SECONDS if last is None or self.time <= last else self.time - last
        seeded = last is None and self.boxes is not None
        faces = self.step(picture, elapsed, self.boxes if seeded else None)
        self.shape = picture.shape
        return faces

    def annotated(self, frame: Frame) -> Frame:
        """The next frame of a video, with its faces."""
        return replace(frame, faces=self.update(frame.picture, frame.time))

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        """The faces `elapsed` seconds after the last frame; if `boxes` are given, those in them."""
        raise NotImplementedError

    def new_id(self) -> int:
        """Return an id that no face of this video has had."""
        self.next_id += 1
        return self.next_id - 1

    def detect(self, picture: Picture, boxes: np.ndarray | None) -> Faces:
        return self.finder.find(picture) if boxes is None else self.finder.in_boxes(picture, boxes)


class FrameByFrame(Tracker):
    """Treats each frame as a photo: no smoothing, and ids that only count within a frame."""

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        return self.detect(picture, boxes)
