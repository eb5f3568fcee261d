"""The preview window."""

import os
import sys
import time

import cv2

from mxfacelm.errors import Error
from mxfacelm.geometry.pictures import resized
from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.drawing import draw

_TITLE = "mxfacelm (q quits)"
_LONGEST_SIDE = 1280


def require_display() -> None:
    """Refuse where there is no screen: OpenCV's window would abort the process."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise Error("--show needs a display, and there is none")


class Window:
    """Shows one source: a video no faster than it plays, a photo until a key is pressed."""

    def __init__(self, playing: bool) -> None:
        self._playing = playing
        self._start: float | None = None

    def show(self, frame: Frame) -> bool:
        """Show the frame with its faces. False if the user asks to quit."""
        image = draw(frame.image, frame.faces, ids=self._playing)
        image = resized(image, min(_LONGEST_SIDE / max(image.shape), 1))
        try:
            cv2.imshow(_TITLE, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        except cv2.error as error:
            raise Error("--show needs opencv-python, not its headless build") from error
        self._start = self._start or time.monotonic() - frame.time
        early = self._start + frame.time - time.monotonic()
        key = cv2.waitKey(max(int(1000 * early), 1) if self._playing else 0)
        return key & 0xFF not in b"q\x1b"
