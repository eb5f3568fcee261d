"""Reading a container's compressed packets, and noticing when some are missing."""

import errno
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
from av.container import InputContainer

from mxfacelm.inputs.holes import Holes

MAX_STEP = 0.5
"""Seconds between two frames above which a playlist or broadcast has a gap or a join."""
END_TOLERANCE = 0.25
"""Seconds, beyond two frames, by which a whole file may fall short of its stated duration."""

_CAN_BE_LIVE = ("hls", "dash", "mpjpeg")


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
        is_download = (
            container.name.startswith("http") and container.format.name not in _CAN_BE_LIVE
        )
        self._may_hang_up = is_download and (container.size or 0) <= 0
        self._container, self._stream, self._rate = container, stream, rate
        self._format = container.format.name
        self.origin = max(container.start_time or 0, 0) / av.time_base
        """The timestamp, in seconds, at which the player's clock reads 0."""
        tracks = [track for track in container.streams.audio if track.codec_context]
        self.sound = Sound(tracks[0], self.origin) if sound and tracks else None
        self.holes = Holes(self._format, rate)
        self.broke_off = False
        """True if reading failed, as when a connection is lost."""
        self._reached = 0.0  # The latest time at which a packet of any stream ends.
        self._played = defaultdict[int, float](float)  # Seconds of each stream, gaps left out.
        self._jumps: list[float] = []  # The times at which the video goes on after a gap.
        self._decoded_at: dict[int, float] = {}  # Each stream's latest decoding time.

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
                self.holes.note_bytes(packet, which == video)
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    time = stamp * ticks[which] - self.origin
                    length = (packet.duration or 0) * ticks[which]
                    self._reached = max(self._reached, time + length)
                    if self._format == "hls" and packet.dts is not None:
                        self._count_played(packet, ticks[which])
                    if which == video:
                        self.holes.note_frame(packet, time, length)
                if which == video:
                    yield packet
                elif self.sound and which == sound:
                    self.sound.packets.append(packet)
        except av.FFmpegError as error:
            # A server that states no length may end a download by hanging up, which FFmpeg
            # reports as a failure. A frame that was cut short still shows as damage.
            self.broke_off = not (error.errno == errno.EIO and self._may_hang_up)
        self.holes.note_end()

    def missing_segments(self, finished: bool) -> list[float]:
        """Return the times at which a playlist goes on after a loss.

        A playlist's timestamps may also jump by design. If it has been read to its end, its total
        length tells. If not, only a jump that stays within its duration counts.
        """
        if finished:
            return self._jumps if self._falls_short(self._played[self._stream.index]) else []
        return [time for time in self._jumps if time < self.duration]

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
