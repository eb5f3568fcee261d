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
from av.video.reformatter import VideoReformatter

from mxfacelm.geometry.pictures import Picture
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.video import Video
from mxfacelm.inputs.yuv import YuvPicture
from mxfacelm.outputs.drawing import PointSet, draw
from mxfacelm.outputs.planes import drawn_planes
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
    "color_range": "tv",
}


@contextmanager
def mp4_writer(
    path: Path, video: Video, points: PointSet, threads: int | None = None
) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that hands a frame of `video` to a thread, which draws and encodes it.

    The file keeps the video's timing and sound. If the video was opened at a later `start`, the
    file begins there.
    """
    backlog: deque[Future[None]] = deque()

    def write(frame: Frame) -> None:
        backlog.append(thread.submit(encoder.write, frame, points))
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
        self._is_bt709 = False
        self._reformatter = VideoReformatter()
        self._zero = video.start  # The source's time at which the overlay's clock reads 0.
        self._end = math.inf if video.end is None else video.end
        self._sound = video.sound and SoundEncoder(container, video.sound, self._zero)

    def write(self, frame: Frame, points: PointSet) -> None:
        """Append a frame with its faces drawn on it."""
        if self._pts < 0:
            self._take_format(frame.picture)
        excess = frame.time - self._zero - self._pts * float(_TICK) - _LONGEST_GAP
        if excess > 0:
            self._zero += excess
            if self._sound:
                self._sound.shorten_gap(excess)
        picture = self._drawn(frame, points)
        self._pts = max(round((frame.time - self._zero) / _TICK), self._pts + 1)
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

    def _take_format(self, first: Picture) -> None:
        """Give the file the size of its first picture, and its colour matrix where that helps."""
        scale = min(_LONGEST_SIDE / max(first.shape), 1)
        sides = (max(round(side * scale), 1) for side in first.shape[:2])
        # H.264 in 4:2:0 needs even sides.
        self._codec.height, self._codec.width = (side + side % 2 for side in sides)
        self._is_bt709 = isinstance(first, YuvPicture) and first.is_bt709
        # Untold, players would assume BT.709 for HD.
        self._codec.options["colorspace"] = "bt709" if self._is_bt709 else "smpte170m"

    def _drawn(self, frame: Frame, points: PointSet) -> av.VideoFrame:
        """Return the frame's overlay. Only a frame unlike the file's goes through RGB."""
        picture, width, height = frame.picture, self._codec.width, self._codec.height
        if (
            isinstance(picture, YuvPicture)
            and picture.is_ordinary
            and picture.is_bt709 == self._is_bt709
            and picture.shape[:2] == (height, width)
        ):
            return drawn_planes(picture, frame.faces, points)
        image = _fit(draw(frame.image, frame.faces, points, ids=True), width, height)
        return self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(image, "rgb24"),
            format="yuv420p",
            dst_colorspace="ITU709" if self._is_bt709 else "ITU601",
            dst_color_range="MPEG",
            threads=1,
        )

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
