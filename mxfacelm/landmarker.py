"""The Python interface."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mxfacelm.common.limits import MAX_FACES, SMALLEST_MIN_FACE
from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.images import read_image
from mxfacelm.runtime import store
from mxfacelm.tracking.dtd import DTD
from mxfacelm.tracking.flow import FlowTracker
from mxfacelm.tracking.tracker import FrameByFrame, Tracker
from mxfacelm.vision.detectors import Detector, ViolaJones, make_detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import make_locator

TRACKERS = {"flow": FlowTracker, "dtd": DTD, "none": FrameByFrame}


def checked_boxes(boxes: ArrayLike) -> np.ndarray:
    """The user's boxes as an array (N, 4)."""
    try:
        array = np.array(boxes, float, ndmin=2)
    except TypeError, ValueError:
        array = np.full((1, 4), np.nan)
    if array.size == 0:
        return np.empty((0, 4))
    if (
        array.shape[1:] != (4,)
        or not (np.abs(array) < 1e6).all()
        or (array[:, 2:] <= array[:, :2]).any()
    ):
        raise Error("a box is four pixel coordinates x0, y0, x1, y1, with x0 < x1 and y0 < y1")
    if len(array) > MAX_FACES:
        raise Error(f"more than {MAX_FACES} boxes")
    return array


class Landmarker:
    """Finds facial landmarks in photos and video. Threads may share one.

    Args:
        model: `lite`, `accurate`, `hourglass`, `cascade`, or the folder of a trained run.
        detector: `lite`, `viola-jones`, or the folder of a trained run.
        device: `cpu` (ONNX Runtime) or `gpu` (MXNet).
        min_face: the smallest face to look for, in pixels. By default 20, or a hundredth of the
            picture's longer side if that is more.
        max_faces: stop at this many faces, the largest first.
        threads: for each network on the CPU; 1 by default.
    """

    def __init__(
        self,
        model: str | Path = "lite",
        detector: str | Path = "lite",
        device: str = "cpu",
        min_face: float | None = None,
        max_faces: int | None = None,
        threads: int | None = None,
    ) -> None:
        if min_face is not None and not SMALLEST_MIN_FACE <= min_face < 1e6:
            raise Error(f"the smallest face must be {SMALLEST_MIN_FACE} px or more")
        if max_faces is not None and max_faces not in range(1, MAX_FACES + 1):
            raise Error(f"the limit on faces must be a whole number from 1 to {MAX_FACES}")
        landmarks = store.load(model, device, threads)
        if detector == "viola-jones":
            proposer: Detector = ViolaJones()
            self.fingerprint = landmarks.fingerprint
            """Changes with the weights."""
        else:
            weights = store.load("detector" if detector == "lite" else detector, device, threads)
            proposer = make_detector(weights)
            self.fingerprint = landmarks.fingerprint + weights.fingerprint
        self.finder = Finder(
            proposer, make_locator(landmarks), min_face, max_faces and int(max_faces)
        )
        self.num_points = len(self.finder.layout)

    def detect(self, image: Any, bgr: bool = False, boxes: ArrayLike | None = None) -> Faces:
        """The faces in a path, a PIL image or an RGB array (BGR, with `bgr`).

        With `boxes` (N, 4) there is no search: each box gives one face, in the same order.
        """
        picture = read_image(image, bgr)
        if boxes is None:
            return self.finder.find(picture)
        return self.finder.in_boxes(picture, checked_boxes(boxes))

    def tracker(
        self, kind: str = "flow", smooth: bool = True, boxes: ArrayLike | None = None
    ) -> Tracker:
        """A tracker for frames that the caller has. `boxes` are the faces of the first frame."""
        if kind not in TRACKERS:
            raise Error(f"the tracker is one of {', '.join(TRACKERS)}, not {kind!r}")
        return TRACKERS[kind](self.finder, smooth, None if boxes is None else checked_boxes(boxes))

    def track(
        self,
        source: str | Path | int,
        tracker: str = "flow",
        smooth: bool = True,
        boxes: ArrayLike | None = None,
    ) -> Iterator[Frame]:
        """Each frame of a video file, a camera index or a stream URL, with its faces."""
        from mxfacelm.inputs.video import Video

        follower = self.tracker(tracker, smooth, boxes)
        with Video(source) as video:
            yield from map(follower.annotated, video)
