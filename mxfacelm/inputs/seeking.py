"""Passing over the parts of a video that hold no selected frame, without decoding them.

A frame's number is the count of the frames before it, which no timestamp tells when the frame rate
varies. So what is passed over is still counted: in an MP4 file's index, or else packet by packet.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

import av
from av.container import InputContainer

from mxfacelm.inputs import groups
from mxfacelm.inputs.clock import Clock
from mxfacelm.inputs.groups import Group
from mxfacelm.inputs.selection import Selection

COUNTED = 2**60
"""A counted packet gets this plus its frame's number as timestamp, which its frame inherits."""
MAX_REORDERING = 16
"""The most frames by which the orders of decoding and display can differ."""


class Seeker:
    """Chooses the packets that the selected frames need, and counts all frames on the clock.

    Where packets can't be counted, it passes all of them on, and the caller counts their frames.
    """

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, clock: Clock, selection: Selection
    ) -> None:
        self._container, self._stream = container, stream
        self._clock, self._selection = clock, selection
        self._codec = stream.codec_context.codec
        self._has_skipped = False  # True if the decoder lacks the packets just before the next.
        self.awaited: dict[int, float] = {}
        """The times of the selected frames, by number. The caller removes each as it arrives."""

    def choose(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet | None]:
        """Yield the packets to decode, and None wherever the decoder must be drained and reset."""
        jumped = self._has_skipped = self._jump()
        remaining = groups.split(packets, self._codec.canonical_name)
        if jumped and (first := next(remaining, None)):
            self._count_index_before(first.packets[0])
            remaining = chain([first], remaining)
        held: Group | None = None  # A counted group waits until we know whether the next needs it.
        after_key_frame = jumped
        for group in remaining:
            if group.is_countable and (held or self._can_start_at(group, after_key_frame)):
                if not held:
                    yield None  # This brings the clock up to date.
                is_selected = self._count(group)
                if held:
                    yield from self._needed(held, whole=is_selected and group.is_open)
                held = group
                if self._selection.is_over(self._clock.time):
                    break
            else:
                if held:
                    yield from self._needed(held, whole=True)
                held, self._has_skipped = None, False
                yield from group.packets
            after_key_frame |= group.packets[0].is_keyframe
        if held:
            yield from self._needed(held, whole=False)

    def is_passed_over(self, packet: av.Packet) -> bool:
        """Tell whether a chosen packet is wanted only in case another frame refers to it."""
        number = (packet.pts or 0) - COUNTED
        return number >= 0 and number not in self.awaited

    def _can_start_at(self, group: Group, after_key_frame: bool) -> bool:
        """Tell whether counting may begin at this group, although that resets the decoder."""
        if not group.is_open:
            return True
        last = max(group.frames, default=0) * self._clock.tick - self._clock.origin
        # At the very start of a recording, leading frames can't be decoded and so don't count.
        return after_key_frame and not self._selection.has_begun(max(last, self._clock.time))

    def _count(self, group: Group) -> bool:
        """Number the group's frames, and tell whether any of them is selected."""
        before = len(self.awaited)
        for timestamp, packet in sorted(group.frames.items()):
            number, time = self._clock.advance(timestamp)
            packet.pts = COUNTED + number
            if self._selection.wants(number, time):
                self.awaited[number] = time
        return len(self.awaited) > before

    def _needed(self, group: Group, whole: bool) -> Iterator[av.Packet | None]:
        """Yield a counted group's packets: all, or those up to its last selected frame."""
        packets = list(group.independent if self._has_skipped else group.packets)
        total = len(packets)
        while packets and not whole and (packets[-1].pts or 0) - COUNTED not in self.awaited:
            packets.pop()
        if packets and self._has_skipped and not self._codec.intra_only:
            yield None
        yield from packets
        self._has_skipped = len(packets) < total

    def _jump(self) -> bool:
        """Seek to a key frame before the start, if the file has an index of all its frames."""
        index = self._stream.index_entries
        if (
            "mp4" not in self._container.format.name
            or self._codec.canonical_name in ("mpeg4", "vp8")  # Some of their packets are no frame.
            or not 0 < len(index) == self._stream.frames
        ):
            return False
        start = int((self._selection.start + self._clock.origin) / self._clock.tick)
        entry = index.search_timestamp(min(start, COUNTED), any_frame=True) - MAX_REORDERING
        for _ in range(2):  # The group that holds the start may be open, and need the one before.
            if entry <= 0:
                return False
            entry = index.search_timestamp(index[entry].timestamp - 1)
        if entry <= MAX_REORDERING:
            return False
        self._container.seek(index[entry].timestamp, stream=self._stream)
        return True

    def _count_index_before(self, packet: av.Packet) -> None:
        before = takewhile(lambda entry: entry.pos != packet.pos, self._stream.index_entries)
        self._clock.index = sum(not entry.is_discard for entry in before) - 1
