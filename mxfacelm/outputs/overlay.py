"""Results as an overlay: the photo or video with its landmarks drawn on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from mxfacelm.geometry.pictures import resized
from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.drawing import draw
from mxfacelm.outputs.formats import Style, Subject, Write

_JPEG_QUALITY = 92
_LONGEST_JPEG_SIDE = 65_500
"""In pixels; libjpeg refuses more. A longer photo's overlay is scaled down to this."""


@contextmanager
def writer(path: Path, subject: Subject) -> Iterator[Write]:
    """Yield a function that writes a photo as JPEG, or appends a video's frame to an MP4."""

    def write_photo(frame: Frame) -> None:
        image = drawn(frame, subject.style, ids=False, longest_side=_LONGEST_JPEG_SIDE)
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR, image)
        _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
        path.write_bytes(jpeg.data)

    if subject.video is None:
        yield write_photo
    else:
        from mxfacelm.outputs.encoding import mp4_writer

        with mp4_writer(path, subject.video, subject.style.points, subject.threads) as write:
            yield write


def drawn(frame: Frame, style: Style, ids: bool = True, longest_side: float = np.inf) -> np.ndarray:
    """Return a new RGB image of the frame with its faces, at most `longest_side` pixels long."""
    image = draw(frame.image, frame.faces, ids=ids, points=style.points)
    return resized(image, min(longest_side / max(image.shape[:2]), 1))
