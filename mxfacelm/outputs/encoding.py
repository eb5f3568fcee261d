"""Encoding a video's overlay as H.264 and AAC in MP4, which every browser plays."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.video import Video
from mxfacelm.outputs.sound import SoundEncoder

_TICK = Fraction(1, 90_000)
"""The unit of the picture's timestamps, in seconds."""
_LONGEST_GAP = 6 * 3600.0
"""In seconds. MP4 can't show a frame for more than 2**31 ticks, so a longer gap is cut to this."""
_LONGEST_SIDE = 16_384
"""In pixels; x264 refuses more. Longer frames are scaled down to this."""
_BACKLOG_FRAMES = 4
_X264_OPTIONS = {
    "preset": "superfast",  # It is twice as fast as veryfast, for files a quarter larger.
    "crf": "21",
    # OpenCV converts to BT.601 in limited range. Untold, players would assume BT.709 for HD.
    "colorspace": "smpte170m",
    "color_range": "tv",
}


@contextmanager
def mp4_writer(
    path: Path, video: Video, render: Callable[[Frame], np.ndarray], threads: int | None = None
) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that hands a frame of `video` to a thread, which renders and encodes it.

    `render` turns a frame into an RGB image. The file keeps the video's timing and sound; if the
    video was opened at a later `start`, the file begins there.
    """
    backlog: deque[Future[None]] = deque()

    def write(frame: Frame) -> None:
        backlog.append(thread.submit(lambda: encoder.write(render(frame), frame.time)))
        if len(backlog) > _BACKLOG_FRAMES:
            backlog.popleft().result()

    options = {"movflags": "+faststart"}
    with av.open(f"file:{path}", "w", format="mp4", container_options=options) as container:
        encoder = _Encoder(container, video, threads)
        with ThreadPoolExecutor(1, "encoder") as thread:
            yield write
        for future in backlog:
            future.result()
        encoder.finish()


class _Encoder:
    def __init__(
        self, container: av.container.OutputContainer, video: Video, threads: int | None
    ) -> None:
        self._container = container
        rate = Fraction(video.rate).limit_denominator(1001) / video.every
        self._stream = container.add_stream("h264", rate, _X264_OPTIONS)
        self._codec = codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        codec.thread_type, codec.thread_count = "AUTO", threads or 0
        self._period = round(1 / rate / _TICK)
        self._pts = -1
        self._zero = video.start  # The source's time at which the overlay's clock reads 0.
        self._end = math.inf if video.end is None else video.end
        self._sound = video.sound and SoundEncoder(container, video.sound, self._zero)

    def write(self, image: np.ndarray, time: float) -> None:
        """Append an RGB image, which the source shows at `time` seconds."""
        if self._pts < 0:
            scale = min(_LONGEST_SIDE / max(image.shape), 1)
            sides = (max(round(side * scale), 1) for side in image.shape[:2])
            # H.264 in 4:2:0 needs even sides.
            self._codec.height, self._codec.width = (side + side % 2 for side in sides)
        excess = time - self._zero - self._pts * float(_TICK) - _LONGEST_GAP
        if excess > 0:
            self._zero += excess
            if self._sound:
                self._sound.shorten_gap(excess)
        image = _fit(image, self._codec.width, self._codec.height)
        planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
        picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        self._pts = max(round((time - self._zero) / _TICK), self._pts + 1)
        picture.pts, picture.time_base = self._pts, _TICK
        self._encode(picture)
        if self._sound:
            shown_until = float((self._pts + self._period) * _TICK)
            self._sound.write_until(min(shown_until, self._end - self._zero))

    def finish(self) -> None:
        """Write what the encoders still hold, and any sound that outlasts the picture."""
        self._encode(None)
        if self._sound:
            self._sound.write_until(self._end - self._zero)
            self._sound.finish()

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._period  # MP4 uses only the last frame's duration.
            self._container.mux(packet)


def _fit(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Put the image on a black canvas of that size: padded by a pixel, or scaled and centred."""
    rows, columns = image.shape[:2]
    if (columns, rows) == (width, height):
        return image
    if (columns + columns % 2, rows + rows % 2) != (width, height):
        scale = min(width / columns, height / rows)
        columns, rows = max(round(columns * scale), 1), max(round(rows * scale), 1)
        image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    canvas = np.zeros((height, width, 3), np.uint8)
    top, left = (height - rows) // 2, (width - columns) // 2
    canvas[top : top + rows, left : left + columns] = image
    return canvas
