"""The preview window.

OpenCV must be imported before PyAV, or its window hangs on Linux: both wheels bring their own X11
libraries. That is why the package imports PyAV only where a video is opened.
"""

import subprocess
import sys
import time
from collections.abc import Callable

import cv2

from mxfacelm.errors import Error
from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.formats import Style
from mxfacelm.outputs.overlay import drawn

_TITLE = "mxfacelm (q quits)"
_LONGEST_SIDE = 1280
"""In pixels, so that the window fits a laptop's screen."""
_LONGEST_PAUSE = 2.0
"""In seconds. The window does not sit out a longer gap in a video's timestamps."""
_POLL_MS = 100
"""Python handles Ctrl-C only between calls to OpenCV, so the wait for a key is cut into these."""
_TRIAL = """
import resource, cv2
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
cv2.namedWindow("mxfacelm")
"""


def require_display() -> None:
    """Raise `Error` unless a window can be opened.

    On Linux, OpenCV aborts its process if it reaches no display, so another process tries first.
    """
    if sys.platform != "linux":
        return
    status = subprocess.run([sys.executable, "-P", "-c", _TRIAL], capture_output=True).returncode
    if status > 0:
        raise Error("the preview window needs opencv-python, not its headless build")
    if status < 0:
        raise Error("the preview window needs a display, and DISPLAY names none that works")


class Window:
    """Shows one source: a video no faster than it plays, or a photo until a key is pressed.

    A photo is also left when its window is closed, or when `stopped` returns True.
    """

    def __init__(self, playing: bool, style: Style, stopped: Callable[[], bool]) -> None:
        self._playing, self._style, self._stopped = playing, style, stopped
        self._zero: float | None = None  # The monotonic time at which the video's clock read 0.

    def show(self, frame: Frame) -> bool:
        """Show the frame with its faces. Return False if the user asks to quit."""
        image = drawn(frame, self._style, self._playing, _LONGEST_SIDE)
        cv2.imshow(_TITLE, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        key = self._wait_until(frame.time) if self._playing else self._wait_for_key()
        return key & 0xFF not in b"q\x1b"

    def _wait_until(self, seconds: float) -> int:
        now = time.monotonic()
        if self._zero is None or self._zero + seconds - now > _LONGEST_PAUSE:
            self._zero = now - seconds
        return cv2.waitKey(max(int(1000 * (self._zero + seconds - now)), 1))

    def _wait_for_key(self) -> int:
        while (key := cv2.waitKey(_POLL_MS)) < 0 and not self._stopped():
            if cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) == 0:
                break
        return key
