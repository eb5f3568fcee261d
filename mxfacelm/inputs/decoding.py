"""Video files and streams to timed frames, through PyAV."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av

from mxfacelm.common.limits import MAX_FRAME_PIXELS, too_large
from mxfacelm.errors import Error
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.yuv import Orientation, picture_of

NETWORK_TIMEOUT = 15.0
"""Seconds of silence after which a stream counts as lost."""

# A playlist can name anything: a local one may reach only files, and a remote one no files.
_LOCAL = "file,crypto,data"
_REMOTE = "http,https,httpproxy,tcp,tls,udp,rtp,srtp,rtsp,rtsps,rtmp,rtmps,srt,crypto,data"
_TEXT_ART = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would play a text file as a video


@dataclass
class Sound:
    """A source's sound, still compressed, as far as the source has been read."""

    stream: av.AudioStream
    origin: float
    """The timestamp, in seconds, at which the player's clock reads 0."""
    packets: deque[Any] = field(default_factory=deque)


class Decoder:
    """The frames of a file or URL. Any damage is raised as `Error` after the last good frame."""

    def __init__(self, source: Path | str, name: str, threads: int, sound: bool) -> None:
        self._name = name
        self._container = container = _open(source, name)
        try:
            self._stream = stream = self._video_stream()
        except Error:
            container.close()
            raise
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        codec.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self._origin = max(container.start_time or 0, 0) / av.time_base
        self._reached = 0.0
        self._damaged = False
        self.rate = float(stream.guessed_rate or 25)
        self.live = isinstance(source, str) and not container.duration
        self.length = stream.frames or round(self._duration() * self.rate) or None
        tracks = [track for track in container.streams.audio if track.codec_context]
        self.sound = Sound(tracks[0], self._origin) if sound and tracks else None

    def __iter__(self) -> Iterator[Frame]:
        aspect = float(self._stream.sample_aspect_ratio or 1)
        if abs(aspect - 1) < 0.01 or not 0.25 <= aspect <= 4:  # an encoder's rounding, or nonsense
            aspect = 1.0
        # AVI stores no presentation times, so those that FFmpeg makes up can be out of order.
        by_decoding_time = self._container.format.name == "avi"
        tick, origin = float(self._stream.time_base or 0), self._origin
        index, time, orientation = -1, -1 / self.rate, None
        for index, frame in enumerate(self._decode()):
            orientation = orientation or Orientation.of(frame)
            stamp = frame.dts if by_decoding_time else frame.pts
            if stamp is not None and stamp * tick - origin > time:
                time = max(stamp * tick - origin, 0.0)
            else:
                time += 1 / self.rate
                if stamp is not None and stamp * tick - origin < time - 0.5:  # joined recordings
                    origin = stamp * tick - time
            yield Frame(index, time, picture_of(frame, orientation, aspect))
        if index < 0:
            raise Error(f"{self._name}: no frame could be decoded")
        duration = self._duration()
        if self._reached and duration - self._reached > 0.25 + 2 / self.rate:
            raise Error(
                f"{self._name}: ended early, at {time:.1f} of {duration:.1f} s ({index + 1} frames)"
            )
        if self._damaged and not self.live:
            raise Error(f"{self._name}: is damaged or ended early; {index + 1} frames were read")

    def close(self) -> None:
        """Close the file or connection."""
        self._container.close()

    def _video_stream(self) -> av.VideoStream:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover]
        if not streams or self._container.format.name in _TEXT_ART:
            raise Error(f"{self._name}: holds no video")
        codec = streams[0].codec_context
        if codec is None:
            raise Error(f"{self._name}: there is no decoder for its video")
        if codec.width * codec.height > MAX_FRAME_PIXELS:
            raise too_large(self._name, MAX_FRAME_PIXELS)
        return streams[0]

    def _duration(self) -> float:
        """The seconds that the header promises; 0 if it makes no promise."""
        if self._container.format.name == "avi":  # FFmpeg shortens a cut AVI's own duration
            return self._stream.frames * float(self._stream.time_base or 0)
        return max((self._container.duration or 0) / av.time_base - self._origin, 0.0)

    def _decode(self) -> Iterator[av.VideoFrame]:
        started = False  # a recording may well begin between key frames
        for packet in self._video_packets():
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._damaged |= started
                continue
            for frame in frames:
                started = True
                self._damaged |= frame.is_corrupt
                yield frame

    def _video_packets(self) -> Iterator[Any]:
        """The video's packets, then None to flush the decoder. Sound is set aside on the way."""
        ticks = [float(stream.time_base or 0) for stream in self._container.streams]
        video, sound = self._stream.index, self.sound.stream.index if self.sound else None
        cut = False
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                which, stamp = packet.stream_index, packet.pts or packet.dts
                if stamp is not None:
                    end = (stamp + (packet.duration or 0)) * ticks[which] - self._origin
                    self._reached = max(self._reached, end)
                if which == video:
                    cut = packet.is_corrupt  # earlier ones may be mere joins between recordings
                    yield packet
                elif self.sound and which == sound:
                    self.sound.packets.append(packet)
        except av.FFmpegError:
            cut, self.live = True, False  # losing a live source is a fault too
        self._damaged |= cut
        yield None


def _open(source: Path | str, name: str) -> av.container.InputContainer:
    local = isinstance(source, Path)
    try:
        return av.open(
            f"file:{source}" if local else source,  # a file's name is never read as a protocol
            "r",
            options={"max_pixels": str(MAX_FRAME_PIXELS)},
            container_options={"protocol_whitelist": _LOCAL if local else _REMOTE},
            timeout=None if local else NETWORK_TIMEOUT,
        )
    except av.FFmpegError as error:
        if isinstance(error, av.ExitError):
            cause = f"no answer in {NETWORK_TIMEOUT:g} s"
        elif isinstance(error, OSError) or (
            not local and not isinstance(error, av.InvalidDataError)
        ):
            cause = str(error.strerror)
        elif isinstance(source, Path) and source.is_file() and not source.stat().st_size:
            cause = "empty file"
        else:
            cause = "not a video, or one that is damaged or unfinished"
        raise Error(f"{name}: {cause}") from None  # FFmpeg's own text holds the URL's password
