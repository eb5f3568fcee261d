"""The overlay of a video: H.264 and AAC in MP4, which every browser plays."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.filter import Graph

from mxfacelm.inputs.decoding import Sound
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.video import Video
from mxfacelm.outputs.drawing import draw

_CLOCK = Fraction(1, 90_000)
_SAMPLE_RATE = 48_000
_BACKLOG = 4  # frames
# OpenCV's conversion is BT.601 in limited range; untagged, players would assume BT.709 for HD.
_X264 = {
    "preset": "superfast",  # twice as fast as veryfast, for files a quarter larger
    "crf": "21",
    "colorspace": "smpte170m",
    "color_range": "tv",
}


@contextmanager
def overlay_writer(
    path: Path, video: Video, threads: int | None = None
) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that hands a frame of `video` to a thread that draws and encodes it."""
    backlog: deque[Future[None]] = deque()

    def write(frame: Frame) -> None:
        backlog.append(thread.submit(encoder.write, frame))
        if len(backlog) > _BACKLOG:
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
        rate = Fraction(video.rate).limit_denominator(1001)
        self._stream = container.add_stream("h264", rate, _X264)
        self._codec = codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", _CLOCK
        codec.thread_type, codec.thread_count = "AUTO", threads or 0
        self._period = round(1 / rate / _CLOCK)
        self._pts = -1
        self._sound = video.sound and _SoundEncoder(container, video.sound)

    def write(self, frame: Frame) -> None:
        image = draw(frame.image, frame.faces, ids=True)
        if self._pts < 0:  # H.264 in 4:2:0 needs even sides
            self._codec.height, self._codec.width = (side + side % 2 for side in image.shape[:2])
        image = _fit(image, self._codec.width, self._codec.height)
        planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
        picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        self._pts = max(round(frame.time / _CLOCK), self._pts + 1)
        picture.pts, picture.time_base = self._pts, _CLOCK
        self._encode(picture)
        if self._sound:
            self._sound.write_until(float((self._pts + self._period) * _CLOCK))

    def finish(self) -> None:
        self._encode(None)
        if self._sound:
            self._sound.finish()

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._period  # only the last one's is used
            self._container.mux(packet)


class _SoundEncoder:
    """Any sound as stereo AAC, with silence in its gaps so that it stays in step."""

    def __init__(self, container: av.container.OutputContainer, sound: Sound) -> None:
        self._container, self._sound = container, sound
        self._stream = container.add_stream("aac", _SAMPLE_RATE)
        self._tick = float(sound.stream.time_base or 0)
        self._graph: Graph | None = None
        self._kind: object = None
        self._samples = 0

    def write_until(self, time: float) -> None:
        packets, origin = self._sound.packets, self._sound.origin
        while packets and (packets[0].pts or 0) * self._tick - origin < time:
            decoded = []
            with suppress(av.FFmpegError):  # a damaged packet becomes a gap
                decoded = self._sound.stream.decode(packets.popleft())
            for frame in decoded:
                if frame.pts is not None:
                    frame.pts -= round(origin / self._tick)
                self._resample(frame)

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))

    def _resample(self, frame: av.AudioFrame) -> None:
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if self._graph is None or kind != self._kind:  # broadcasts switch between stereo and 5.1
            self._graph, self._kind = Graph(), kind
            start = self._samples * frame.sample_rate // _SAMPLE_RATE
            self._graph.link_nodes(
                self._graph.add_abuffer(
                    format=kind[0],
                    layout=kind[1],
                    sample_rate=kind[2],
                    time_base=self._sound.stream.time_base,
                ),
                self._graph.add("aresample", f"async=1:first_pts={start}"),
                self._graph.add("aformat", f"fltp:{_SAMPLE_RATE}:stereo"),
                self._graph.add("abuffersink"),
            ).configure()
        self._graph.push(frame)
        with suppress(av.BlockingIOError):  # how a graph asks for more input
            while isinstance(resampled := self._graph.pull(), av.AudioFrame):
                resampled.pts, resampled.time_base = self._samples, Fraction(1, _SAMPLE_RATE)
                self._samples += resampled.samples
                self._container.mux(self._stream.encode(resampled))


def _fit(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """The image on a black canvas of that size: padded by a pixel, or else scaled and centred."""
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
