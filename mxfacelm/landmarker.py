"""The Python interface."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mxfacelm.common.limits import MAX_FACES, SMALLEST_MIN_FACE
from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.images import ImageSource, open_photo
from mxfacelm.photo_search import PhotoSearch
from mxfacelm.runtime import store
from mxfacelm.tracking.dtd import DTD
from mxfacelm.tracking.flow import FlowTracker
from mxfacelm.tracking.tracker import FrameByFrame, Tracker, checked_flag
from mxfacelm.vision.detectors import Detector, ViolaJones, make_detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import KINDS, make_locator

TRACKERS = {"flow": FlowTracker, "dtd": DTD, "none": FrameByFrame}
MAX_THREADS = 1024


def _corners(box: Any) -> Any:
    """Return the corners of a dlib rectangle or detection. Anything else is left as it is."""
    box = getattr(box, "rect", box)
    return [box.left(), box.top(), box.right(), box.bottom()] if hasattr(box, "left") else box


def checked_boxes(boxes: Any) -> np.ndarray:
    """Return one or more of the user's boxes or dlib rectangles as an array (N, 4)."""
    try:
        rows = _corners(boxes)
        if isinstance(rows, Iterable) and not isinstance(rows, str | bytes):
            rows = [_corners(row) for row in rows]
        array = np.array(rows, float, ndmin=2)
    except TypeError, ValueError, AttributeError, OverflowError:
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


def _number(value: Any, low: float, high: float, rule: str) -> float | None:
    """Return an optional argument as a Python float, which never widens a float32 array."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise Error(f"{rule}, not {value!r}")
    return float(value)


def _count(value: Any, most: int, name: str) -> int | None:
    """Return an optional argument that is a whole number from 1 to `most`."""
    rule = f"{name} must be a whole number from 1 to {most}"
    number = _number(value, 1, most, rule)
    if number is not None and not number.is_integer():
        raise Error(f"{rule}, not {value!r}")
    return None if number is None else int(number)


def _source(name: Any, role: str) -> str | Path:
    """Return a model's name or folder, if it has the type of one."""
    if not isinstance(name, str | os.PathLike):
        raise Error(f"the {role} is a name or a folder's path, not {type(name).__name__}")
    return name if isinstance(name, str) else Path(os.fsdecode(name))


@dataclass(frozen=True)
class _Arguments:
    """A landmarker's checked arguments, from which it can be loaded in any process."""

    model: str | Path
    detector: str | Path
    device: str
    threads: int | None
    min_face: float | None
    max_faces: int | None
    min_score: float | None

    def load(self) -> tuple[PhotoSearch, str]:
        """Return the search, and the fingerprint of its weights."""
        folder = store.find(self.model, store.bundled_of_kinds(KINDS))
        landmarks = store.load(folder, self.device, self.threads)
        fingerprint = landmarks.fingerprint
        if self.detector == "viola-jones":
            detector: Detector = ViolaJones()
        else:
            name = "detector" if self.detector == "lite" else self.detector
            folder = store.find(name, ("lite", "viola-jones"))
            weights = store.load(folder, self.device, self.threads)
            detector, fingerprint = make_detector(weights), fingerprint + weights.fingerprint
        limits = self.min_face, self.max_faces, self.min_score
        finder = Finder(detector, make_locator(landmarks), *limits)
        return PhotoSearch(finder, landmarks.size), fingerprint


@lru_cache(maxsize=4)
def _reloaded(arguments: _Arguments, fingerprint: str) -> PhotoSearch:
    """Load an unpickled landmarker's search, only once though a pool sends it with every task."""
    search, found = arguments.load()
    if found != fingerprint:
        raise Error("the weights have changed since this Landmarker was pickled: make a new one")
    return search


class Landmarker:
    """Finds facial landmarks in photos and video.

    Threads may share one. It can be pickled, and then loads its models again in the new process.

    Args:
        model: a bundled model, such as `lite` or `accurate`, or the folder of a trained run.
        detector: `lite`, `viola-jones`, or the folder of a trained run.
        device: `cpu` (ONNX Runtime), or `gpu` or `gpu:N` (MXNet).
        min_face: the smallest face to look for, in pixels. By default it is 20, or a hundredth of
            the picture's longer side if that is more. That side counts as at most twice the other.
        max_faces: stop at this many faces, the largest first.
        threads: the threads of each network on the CPU; 1 by default.
        min_score: the lowest score of a reported face. A lower one misses fewer faces, and a
            higher one gives fewer false ones. By default it is 0.5, or the detector's own
            threshold for a model without a face score.
    """

    def __init__(
        self,
        model: str | Path = "lite",
        detector: str | Path = "lite",
        device: str = "cpu",
        min_face: float | None = None,
        max_faces: int | None = None,
        threads: int | None = None,
        min_score: float | None = None,
    ) -> None:
        least = SMALLEST_MIN_FACE
        arguments = _Arguments(
            _source(model, "model"),
            _source(detector, "detector"),
            device,
            _count(threads, MAX_THREADS, "the number of threads"),
            _number(min_face, least, 1e6, f"the smallest face must be {least} px or more"),
            _count(max_faces, MAX_FACES, "the limit on faces"),
            _number(min_score, 0, 1, "the lowest score must be a number from 0 to 1"),
        )
        self._search, self.fingerprint = arguments.load()
        """The fingerprint changes with the weights."""
        self.layout = self.finder.layout
        self.num_points = len(self.layout)
        self._arguments = replace(
            arguments,
            model=store.portable(arguments.model),
            detector=detector if detector == "viola-jones" else store.portable(arguments.detector),
        )

    @property
    def finder(self) -> Finder:
        """The detector and the locator."""
        return self._search.finder

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_search"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._search = _reloaded(self._arguments, self.fingerprint)

    def detect(self, image: ImageSource, bgr: bool = False, boxes: Any = None) -> Faces:
        """Return the faces in a path, encoded bytes, a file object, a PIL image or an RGB array.

        `bgr` says that an array is in OpenCV's channel order. With `boxes`, which are rows of
        x0, y0, x1, y1 or dlib's rectangles, there is no search: each gives one face, in order.
        """
        photo = open_photo(image, checked_flag(bgr, "bgr"))
        if boxes is not None:
            return self._search.in_boxes(photo, checked_boxes(boxes))
        return self._search.find(photo)

    def tracker(self, kind: str = "flow", smooth: bool = True, boxes: Any = None) -> Tracker:
        """Return a tracker for frames that the caller has. `boxes` are the first frame's faces."""
        if not isinstance(kind, str) or kind not in TRACKERS:
            raise Error(f"the tracker is one of {', '.join(TRACKERS)}, not {kind!r}")
        boxes = None if boxes is None else checked_boxes(boxes)
        return TRACKERS[kind](self.finder, checked_flag(smooth, "smooth"), boxes)

    def track(
        self,
        source: str | Path | int,
        tracker: str = "flow",
        smooth: bool = True,
        boxes: Any = None,
        start: float | None = None,
        end: float | None = None,
        every: int = 1,
    ) -> Iterator[Frame]:
        """Yield the frames of a video file, a camera index or a stream URL, with their faces.

        Only frames from `start` up to `end` seconds whose number is a multiple of `every` are
        given. Their numbers and times stay those of the whole video.
        """
        from mxfacelm.inputs.video import Video

        follower = self.tracker(tracker, smooth, boxes)
        with Video(source, start=start, end=end, every=every) as video:
            yield from map(follower.annotated, video)
