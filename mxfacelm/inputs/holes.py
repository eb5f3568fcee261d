"""Finding, from a file's packets, the damaged stretches that FFmpeg passes over in silence."""

import math

import av

MAX_HEADER_BYTES = 128
"""The most bytes that Matroska or FLV puts between two packets."""
MAX_PADDING_BYTES = 8192
"""The bytes of padding and late sound that are usual between two frames in MPEG or ASF."""
MAX_SOUND_HEADER_BYTES = 376
"""The most that MPEG-TS adds to a packet of sound: two of its own packets."""
MAX_LAG = 8
"""Video packets by which ASF's positions may trail its timestamps."""
JOIN_PACKETS = 2
"""Where MPEG-TS recordings are joined, a packet this far before a key frame is marked corrupt."""


class Holes:
    """Watches the packets of a container whose format has FFmpeg's name `container`.

    Unusual headers skip bytes, and a still scene skips time. Both at once are a hole.
    """

    def __init__(self, container: str, rate: float) -> None:
        self._is_packed = container in ("matroska,webm", "flv")
        self._is_padded = container in ("mpegts", "mpeg", "asf")
        self._frame_time = 1 / rate
        self.times: list[float] = []
        """The times, in seconds, at which the video goes on after a hole."""
        self._count = 0  # The number of video packets so far.
        self._last: av.Packet | None = None
        self._position = 0  # The byte at which the packets so far should end.
        self._furthest = 0  # The largest position of a packet of sound.
        self._padding = 0  # The most unexplained bytes so far.
        self._video_end: float | None = None
        # These are the counts at which bytes, and time, were last skipped.
        self._skipped_bytes = self._skipped_time = -math.inf
        self._corrupt: int | None = None  # The count at a corrupt packet that may be a mere join.

    def note_bytes(self, packet: av.Packet, is_video: bool) -> None:
        """Take a packet of any stream, and check the bytes between it and the one before."""
        if not (self._is_packed or self._is_padded):
            return
        if packet.pos is not None and (is_video or self._is_packed):
            if self._last is not None and (gap := packet.pos - self._position) > MAX_HEADER_BYTES:
                if gap > self._usual_gap(self._last):
                    self._skipped_bytes = self._count
                self._padding = max(self._padding, min(gap, self._usual_gap(self._last)))
            self._last, self._position = packet, max(packet.pos, self._position)
        if self._is_padded and not is_video:  # Sound arrives out of order, so we only add it up.
            self._furthest = max(self._furthest, packet.pos or 0)
            self._position += min(max(self._furthest - self._position, 0), MAX_SOUND_HEADER_BYTES)
        self._position += packet.size

    def note_frame(self, packet: av.Packet, time: float, length: float) -> None:
        """Take a video packet, whose frame is shown from `time` for `length` seconds."""
        if self._video_end is not None and time - self._video_end > self._frame_time / 2:
            self._skipped_time = self._count
        self._video_end = max(self._video_end or 0, time + (length or self._frame_time))
        if self._count - min(self._skipped_bytes, self._skipped_time) <= MAX_LAG * self._is_padded:
            self.times.append(time)
        if packet.is_corrupt:
            self._corrupt = self._count
        elif packet.is_keyframe:
            self._corrupt = None
        elif self._corrupt is not None and self._count - self._corrupt >= JOIN_PACKETS:
            self.times.append(time)
            self._corrupt = None
        self._count += 1

    def note_end(self) -> None:
        """Add infinity to the times if the file ends in a corrupt packet."""
        if self._corrupt is not None:
            self.times.append(math.inf)

    def _usual_gap(self, last: av.Packet) -> int:
        if self._is_packed:
            return MAX_HEADER_BYTES + sum(data.data_size for data in last.iter_sidedata())
        # MPEG-TS spends a few percent on headers, and a broadcast pads as much as it did before.
        return MAX_PADDING_BYTES + last.size // 10 + self._padding
