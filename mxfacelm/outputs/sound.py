"""The sound track of a video's overlay."""

from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.filter import Graph

from mxfacelm.inputs.decoding import Sound

_RATE = 48_000
"""Samples a second."""
_LONGEST_SHORT_GAP = 2.0
"""The longest gap, in seconds, that FFmpeg's resampler may fill. It makes the silence at once."""
_LONGEST_OVERLAP = 0.5
"""In seconds. Timestamps that go further back are those of another recording, joined on."""


class SoundEncoder:
    """Encodes any sound as stereo AAC that stays in step with the picture.

    Times are seconds on the overlay's clock, which reads 0 at the source's time `zero`.
    """

    def __init__(self, container: av.container.OutputContainer, sound: Sound, zero: float) -> None:
        self._container, self._sound = container, sound
        self._stream = container.add_stream("aac", _RATE)
        self._tick = float(sound.stream.time_base or 0)
        self._shift = -zero  # Added to a time of the source, it gives the overlay's.
        self._graph: Graph | None = None
        self._kind: object = None
        self._samples = 0  # The timestamp of the next sample to be written.
        self._heard: float | None = None  # The time at which the last decoded block ended.
        self._shown = 0.0  # The time up to which there is a picture.

    def write_until(self, time: float) -> None:
        """Encode the packets that start before `time`, as far as the source has been read."""
        packets = self._sound.packets
        while packets and self._time_of(packets[0].pts or 0) < time:
            blocks = []
            with suppress(av.FFmpegError):  # A damaged packet becomes a gap.
                blocks = self._sound.stream.decode(packets.popleft())
            for block in blocks:
                self._place(block)
        self._shown = time

    def shorten_gap(self, seconds: float) -> None:
        """Make whatever follows the present gap in the picture come so much earlier."""
        shown = self._shown
        self.write_until(shown + _LONGEST_SHORT_GAP)
        self._shown, self._shift = shown, self._shift - seconds

    def finish(self) -> None:
        """Write what the resampler and the encoder still hold."""
        self._end_graph()
        self._container.mux(self._stream.encode(None))

    def _time_of(self, pts: int) -> float:
        return pts * self._tick - self._sound.origin + self._shift

    def _place(self, block: av.AudioFrame) -> None:
        """Give a decoded block its time in the overlay, and pass it to the resampler."""
        time = (self._heard or 0.0) if block.pts is None else self._time_of(block.pts)
        if self._heard is not None and time < self._heard - _LONGEST_OVERLAP:
            self._shift += self._heard - time
            time = self._heard
        self._heard = time + block.samples / block.sample_rate
        if self._heard <= 0:
            return
        if time - self._samples / _RATE > _LONGEST_SHORT_GAP:
            self._cross_gap(time)
        kind = block.format.name, block.layout.name, block.sample_rate
        if self._graph is None or kind != self._kind:  # Broadcasts switch between stereo and 5.1.
            self._end_graph()
            self._graph, self._kind = self._resampler(*kind), kind
        block.pts, block.time_base = round(time * block.sample_rate), Fraction(1, block.sample_rate)
        self._graph.push(block)
        self._drain(self._graph)

    def _cross_gap(self, time: float) -> None:
        """Write silence for as long as the picture went on. Where it paused too, skip ahead."""
        self._end_graph()
        while self._samples + _RATE <= min(self._shown, time) * _RATE:
            second = av.AudioFrame.from_ndarray(np.zeros((2, _RATE), np.float32), "fltp", "stereo")
            second.sample_rate = _RATE
            self._encode(second)
        if time - self._samples / _RATE > _LONGEST_SHORT_GAP:
            self._samples = round(time * _RATE)

    def _resampler(self, sample_format: str, layout: str, rate: int) -> Graph:
        graph = Graph()
        graph.link_nodes(
            graph.add_abuffer(
                format=sample_format, layout=layout, sample_rate=rate, time_base=Fraction(1, rate)
            ),
            graph.add("aresample", f"async=1:first_pts={self._samples * rate // _RATE}"),
            graph.add("aformat", f"fltp:{_RATE}:stereo"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _end_graph(self) -> None:
        if self._graph is not None:
            self._graph.push(None)
            self._drain(self._graph)
            self._graph = None

    def _drain(self, graph: Graph) -> None:
        with suppress(av.BlockingIOError, av.EOFError):  # It wants more input, or has ended.
            while isinstance(block := graph.pull(), av.AudioFrame):
                self._encode(block)

    def _encode(self, block: av.AudioFrame) -> None:
        block.pts, block.time_base = self._samples, Fraction(1, _RATE)
        self._samples += block.samples
        self._container.mux(self._stream.encode(block))
