"""Decoding video files and streams to timed frames, through PyAV."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import av

from mxfacelm.common.limits import MAX_FRAME_PIXELS
from mxfacelm.errors import Error
from mxfacelm.inputs import containers, groups
from mxfacelm.inputs.clock import Clock
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.packets import Packets, Sound
from mxfacelm.inputs.seeking import COUNTED, Seeker
from mxfacelm.inputs.selection import Selection
from mxfacelm.inputs.yuv import Converter

__all__ = ["Decoder", "Sound"]

DEFAULT_RATE = 25
"""Frames a second for a stream that states no rate. FFmpeg assumes the same."""
LAST_FRAMES = 4
"""Damage within so many frames of the last one is usually where the file was cut off."""


class Decoder:
    """The selected frames of a file or URL. Damage raises `Error` after the last good frame."""

    def __init__(
        self, source: Path | str, name: str, selection: Selection, threads: int, sound: bool
    ) -> None:
        self._name, self._selection = name, selection
        self._container = container = containers.open_container(source, name)
        try:
            self._stream = stream = containers.video_stream(container, name)
        except Error:
            container.close()
            raise
        self._codec = codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        codec.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self.rate = float(stream.guessed_rate or DEFAULT_RATE)
        self.live = containers.is_live(source, container)
        self._packets = packets = Packets(container, stream, self.rate, sound)
        self.sound = packets.sound
        self.length = stream.frames or round(packets.duration * self.rate) or None
        self._clock = Clock(float(stream.time_base or 0), self.rate, packets.origin)
        self._seeker = Seeker(container, stream, self._clock, selection)
        self._damage: list[float] = []  # The times at which the decoder found damage.

    def __iter__(self) -> Iterator[Frame | None]:
        selection, clock, awaited = self._selection, self._clock, self._seeker.awaited
        convert = Converter(self._name, float(self._stream.sample_aspect_ratio or 1))
        # AVI stores no presentation times, so those that FFmpeg makes up can be out of order.
        by_decoding_time = self._container.format.name == "avi"
        for frame in self._decode(self._chosen_packets()):
            if (number := (frame.pts or 0) - COUNTED) >= 0:
                time = awaited.pop(number, None)
            else:
                number, time = clock.advance(frame.dts if by_decoding_time else frame.pts)
                if selection.is_over(time):
                    break
                time = time if selection.wants(number, time) else None
            convert.note_orientation(frame)
            if time is None:
                yield None
                continue
            if frame.is_corrupt:
                self._damage.append(time)
            yield Frame(number, time, convert(frame))
        if self.sound and not self.live and selection.is_over(clock.time):
            # A file may store sound up to a second after its picture, so we read on that far.
            deque(islice(self._packets, math.ceil(self.rate)), maxlen=0)
        if fault := self._fault():
            raise Error(f"{self._name}: {fault}")

    def close(self) -> None:
        """Close the file or connection."""
        self._container.close()

    def _chosen_packets(self) -> Iterable[av.Packet | None]:
        selection, packets = self._selection, self._packets_with_selected_sound()
        skips = selection.start > 0 or selection.every > 1
        if skips and not self.live and groups.can_count(self._container, self._stream):
            return self._seeker.choose(packets)
        return packets

    def _packets_with_selected_sound(self) -> Iterator[av.Packet]:
        """Yield the video's packets, and keep the sound before the start from piling up."""
        start, clock = self._selection.start, self._clock
        for packet in self._packets:
            if self.sound and start and clock.time < start:
                self.sound.discard_before(clock.origin + clock.time)
            yield packet

    def _decode(self, packets: Iterable[av.Packet | None]) -> Iterator[av.VideoFrame]:
        """Decode packets. None, and their end, drain the decoder and make it start afresh."""
        codec = self._codec
        # In HEVC, a frame that is marked as no reference may still be one for a higher layer.
        can_drop = self._selection != Selection() and codec.name in ("h264", "mpeg2video")
        started = False  # A recording may well begin between key frames, which is no damage.
        for packet in chain(packets, [None]):
            if can_drop:
                is_spare = packet is not None and self._seeker.is_passed_over(packet)
                codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                frames = []
                if started:
                    self._damage.append(self._clock.time)
            started = started or bool(frames)
            yield from frames
            if packet is None:
                codec.flush_buffers()

    def _fault(self) -> str | None:
        """Say, after the last frame, what kept the selected part from being read whole."""
        clock, packets, selection = self._clock, self._packets, self._selection
        if clock.index < 0:
            return "no frame could be decoded"
        reached_end = selection.is_over(clock.time)
        if not reached_end and packets.broke_off:
            return f"ended early, at {clock.time:.1f} s: the rest could not be read"
        if self.live:  # Lost packets are usual there, and so are dropped frames.
            return None
        signs = [*self._damage, *packets.holes.times, *self._seeker.awaited.values()]
        signs += packets.missing_segments(finished=not reached_end)
        last = clock.time if reached_end else math.inf
        first = min((t for t in signs if selection.start <= t <= last), default=None)
        is_short = not reached_end and packets.ended_early()
        if first is not None and first < clock.time - LAST_FRAMES / self.rate:
            return f"is damaged, or lacks frames, near {first:.1f} s; every good frame was read"
        if is_short:
            return f"ended early or lacks a part: it should last {packets.duration:.1f} s"
        return None if first is None else f"is damaged or ended early, at {clock.time:.1f} s"
