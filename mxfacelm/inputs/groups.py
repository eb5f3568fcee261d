"""Splitting a video's packets into groups of pictures, whose frames can be counted undecoded.

A *group of pictures* is a key frame and the packets up to the next one. An *open* group needs the
group before it, usually for its *leading* frames, which are shown before its key frame.
"""

import re
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

MAX_GROUP_BYTES = 64_000_000
"""The most compressed video that is held back. A longer group of pictures is simply decoded."""
MAX_EMPTY_MPEG4_BYTES = 12
"""An MPEG-4 part 2 packet of up to this size may only say that the picture has not changed."""

_ONE_FRAME_A_PACKET = {"h264", "hevc", "av1", "vp8", "vp9", "mpeg2video", "mpeg4", "ffv1"}
_INTERLACED = (2, 3, 4, 5)  # These are FFmpeg's field orders.
_H264_IDR = 5  # This type of NAL unit holds a picture that needs nothing before it.


class Group:
    """A group of pictures, as packets in the order of decoding."""

    def __init__(self, packets: list[av.Packet], codec: str) -> None:
        self.packets = packets
        key, shown = packets[0], [packet for packet in packets if _is_shown(packet, codec)]
        self.frames = {packet.pts: packet for packet in shown if packet.pts is not None}
        """The packets that give a frame, by timestamp."""
        self.is_countable = (
            key.is_keyframe
            and key.pts is not None
            and len(self.frames) == len(shown)
            and not any(packet.is_corrupt for packet in packets)
            and (codec != "mpeg4" or all(packet.size > MAX_EMPTY_MPEG4_BYTES for packet in shown))
        )
        """False if only decoding can tell which frames it holds, or can't begin here."""
        self.independent = [packet for packet in packets if (packet.pts or 0) >= (key.pts or 0)]
        """The packets without those of the leading frames."""
        self.is_open = len(self.independent) < len(packets) or (
            codec == "h264" and not _is_idr(bytes(key))
        )


def can_count(container: InputContainer, stream: av.VideoStream) -> bool:
    """Tell whether the stream's packets stand for its frames one to one, with the same times."""
    codec = stream.codec_context
    if container.format.name == "avi" and codec.has_b_frames:  # It stores no order of display.
        return False
    if codec.name == "h264" and codec.field_order in _INTERLACED:  # A packet may be half a frame.
        return False
    return codec.codec.canonical_name in _ONE_FRAME_A_PACKET or codec.codec.intra_only


def split(packets: Iterable[av.Packet], codec: str) -> Iterator[Group]:
    """Split a stream's packets at its key frames. `codec` is FFmpeg's name for their format."""
    held: list[av.Packet] = []
    size = 0
    for packet in packets:
        if held and (packet.is_keyframe or size > MAX_GROUP_BYTES):
            yield Group(held, codec)
            held, size = [], 0
        held.append(packet)
        size += packet.size
    if held:
        yield Group(held, codec)


def _is_shown(packet: av.Packet, codec: str) -> bool:
    """Return False for a packet that an edit cut out, and for VP8's hidden reference frames."""
    return not packet.is_discard and (codec != "vp8" or bool(memoryview(packet)[0] & 0x10))


def _is_idr(data: bytes) -> bool:
    """Tell an H.264 IDR picture from a mere recovery point, which is also marked as a key frame.

    The NAL units in a packet follow either a start code or, in MP4 and Matroska, their length.
    """
    at, types = 0, []
    while at + 4 < len(data):
        types.append(data[at + 4] & 0x1F)
        at += 4 + int.from_bytes(data[at : at + 4])
    if at != len(data):
        types = [header[0] & 0x1F for header in re.findall(rb"\0\0\x01(.)", data, re.DOTALL)]
    return _H264_IDR in types
