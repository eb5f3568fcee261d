"""Reading a container's compressed packets, and noticing where some are missing.

FFmpeg passes over most damage without raising an error, so the signs of it are gathered here.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
from av.container import InputContainer

MAX_HEADER_BYTES = 128
"""The most bytes that Matroska or FLV puts between two packets. More were skipped as damaged."""
JOIN_PACKETS = 2
"""Where MPEG-TS recordings are joined, a packet this far before a key frame is marked corrupt."""
MAX_STEP = 0.5
"""Seconds between two frames above which a playlist or broadcast has a gap or a join."""
END_TOLERANCE = 0.25
"""Seconds, beyond two frames, by which a whole file may fall short of its stated duration."""


@dataclass
class Sound:
    """A source's sound, still compressed, as far as the source has been read."""

    stream: av.AudioStream
    origin: float
    """The timestamp, in seconds, at which the player's clock reads 0."""
    packets: deque[av.Packet] = field(default_factory=deque)

    def discard_before(self, timestamp: float) -> None:
        """Forget the packets that lie well before a timestamp in seconds."""
        limit = (timestamp - MAX_STEP) / float(self.stream.time_base or 1)
        while self.packets and (self.packets[0].pts or 0) < limit:
            self.packets.popleft()


class Packets:
    """Iterates over the packets of a video stream, and sets those of the sound aside.

    Times are seconds on the player's clock. `rate` is the nominal number of frames a second.
    """

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, rate: float, sound: bool
    ) -> None:
        self._container, self._stream, self._rate = container, stream, rate
        self._format = container.format.name
        self.origin = max(container.start_time or 0, 0) / av.time_base
        """The timestamp, in seconds, at which the player's clock reads 0."""
        tracks = [track for track in container.streams.audio if track.codec_context]
        self.sound = Sound(tracks[0], self.origin) if sound and tracks else None
        self.damage: list[float] = []
        """The times at which the video goes on after damage, or infinity if it does not."""
        self.broke_off = False
        """True if reading failed, as when a connection is lost."""
        self._reached = 0.0  # The latest time at which a packet of any stream ends.
        self._played = defaultdict[int, float](float)  # Seconds of each stream, gaps left out.
        self._jumps: list[float] = []  # The times at which the video goes on after a gap.
        self._decoded_at: dict[int, float] = {}  # Each stream's latest decoding time.
        self._last: av.Packet | None = None
        self._position = 0  # The byte at which the last packet ends.
        self._skipped_bytes = False  # True if some were skipped since the last video packet.
        self._video_end = 0.0
        self._since_corrupt: int | None = None  # Video packets since one that was marked corrupt.

    @property
    def duration(self) -> float:
        """The seconds that the source should last, or 0 if that is unknown."""
        if self._format == "avi":  # FFmpeg shortens the duration of a truncated AVI file.
            return self._stream.frames * float(self._stream.time_base or 0)
        seconds = (self._container.duration or 0) / av.time_base
        return seconds if self._format == "hls" else max(seconds - self.origin, 0.0)

    def ended_early(self) -> bool:
        """Tell, after the last packet, whether the source is shorter than it promised."""
        if self._container.duration_estimation_method != "stream":  # FFmpeg only guessed it.
            return False
        if self._format == "hls":  # Its timestamps may start anew in any segment.
            return self._falls_short(max(self._played.values(), default=0.0))
        return self._reached > 0 and self._falls_short(self._reached)

    def __iter__(self) -> Iterator[av.Packet]:
        ticks = {stream.index: float(stream.time_base or 0) for stream in self._container.streams}
        video, sound = self._stream.index, self.sound.stream.index if self.sound else None
        try:
            for packet in self._container.demux():
                if not packet.size or (which := packet.stream_index) not in ticks:
                    continue
                if self._format in ("matroska,webm", "flv"):
                    self._note_position(packet)
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    time = stamp * ticks[which] - self.origin
                    length = (packet.duration or 0) * ticks[which]
                    self._reached = max(self._reached, time + length)
                    if self._format == "hls" and packet.dts is not None:
                        self._count_played(packet, ticks[which])
                    if which == video:
                        self._note_damage(packet, time, length or 1 / self._rate)
                if which == video:
                    yield packet
                elif self.sound and which == sound:
                    self.sound.packets.append(packet)
        except av.FFmpegError:
            self.broke_off = True
        if self._since_corrupt is not None:
            self.damage.append(math.inf)

    def missing_segments(self) -> list[float]:
        """Return, after the last packet, the times at which a playlist goes on after a loss."""
        return self._jumps if self._falls_short(self._played[self._stream.index]) else []

    def _note_position(self, packet: av.Packet) -> None:
        """Notice when more bytes lie before a packet than headers and side data account for."""
        if packet.pos is None:
            return
        if self._last is not None and (gap := packet.pos - self._position) > MAX_HEADER_BYTES:
            side_data = sum(data.data_size for data in self._last.iter_sidedata())
            self._skipped_bytes |= gap - side_data > MAX_HEADER_BYTES
        self._last, self._position = packet, max(packet.pos, self._position) + packet.size

    def _note_damage(self, packet: av.Packet, time: float, length: float) -> None:
        """Check a video packet, whose frame is shown from `time` for `length` seconds."""
        # Unusual headers skip bytes too, and a still scene skips time. Both at once are a hole.
        if self._skipped_bytes and self._video_end and time - self._video_end > 0.5 / self._rate:
            self.damage.append(time)
        self._skipped_bytes, self._video_end = False, max(self._video_end, time + length)
        if packet.is_corrupt:
            self._since_corrupt = 0
        elif self._since_corrupt is not None:
            self._since_corrupt += 1
            if packet.is_keyframe or self._since_corrupt >= JOIN_PACKETS:
                self._since_corrupt = None
                if not packet.is_keyframe:
                    self.damage.append(time)

    def _count_played(self, packet: av.Packet, tick: float) -> None:
        which, time = packet.stream_index, (packet.dts or 0) * tick - self.origin
        step = time - self._decoded_at.get(which, math.inf)
        self._decoded_at[which] = time
        longest = max(MAX_STEP, 1.5 / self._rate)
        if step > longest and which == self._stream.index:
            self._jumps.append(time)
        self._played[which] += step if 0 <= step <= longest else (packet.duration or 0) * tick

    def _falls_short(self, seconds: float) -> bool:
        return self.duration - seconds > END_TOLERANCE + 2 / self._rate
