"""The one reader for video: files, streams and cameras, decoded beside the caller's work."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from mxfacelm.inputs import sources
from mxfacelm.inputs.camera import Camera
from mxfacelm.inputs.frames import Frame

if TYPE_CHECKING:
    from mxfacelm.inputs.decoding import Decoder

__all__ = ["Frame", "Video"]

READ_AHEAD = 6
"""Frames that are decoded before they are asked for."""


class Video:
    """A context manager that iterates, once, over the `Frame`s of a path, URL or camera index.

    A file gives every frame. A live source gives its newest frame, and drops those that nobody
    was ready for. A damaged or truncated source gives its good frames and then raises `Error`.

    `threads` limits the decoder's threads. With `sound`, the sound's packets gather in
    `self.sound` for the caller to take. The frames given are those with `start <= time < end`
    (seconds) whose number is a multiple of `every`.
    """

    def __init__(
        self,
        source: sources.VideoSource,
        threads: int | None = None,
        sound: bool = False,
        start: float | None = None,
        end: float | None = None,
        every: int = 1,
    ) -> None:
        self.start, self.end, self.every = start or 0.0, end, every
        source = sources.parse(source)
        self.name = sources.label(source)
        self._reader: Camera | Decoder
        if isinstance(source, int):
            self._reader = Camera(source, self.name)
        else:
            from mxfacelm.inputs import decoding

            self._reader = decoding.Decoder(source, self.name, threads or 0, sound)
        self.live = self._reader.live
        self.rate = self._reader.rate
        """Nominal frames a second; each frame has its true time."""
        self.length = self._reader.length
        """The expected number of frames, or None."""
        self.sound = self._reader.sound
        self._ready: SimpleQueue[Frame | Exception | None] = SimpleQueue()
        self._room: SimpleQueue[None] = SimpleQueue()  # a semaphore, but written in C
        for _ in range(READ_AHEAD):
            self._room.put(None)
        self._stopped = False
        self._thread = threading.Thread(target=self._read, name="decoder", daemon=True)
        self._thread.start()

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        while not self._stopped:
            item = self._ready.get()
            if isinstance(item, Frame):
                if not self.live:
                    self._room.put(None)
                yield item
            else:
                self._stopped = True
                if item is not None:
                    raise item

    def stop(self) -> None:
        """End the iteration, even while it waits. Safe from any thread or signal handler."""
        self._stopped = True
        self._room.put(None)
        self._ready.put(None)

    def close(self) -> None:
        """Stop decoding and release the source."""
        self.stop()
        self._thread.join(2)
        if not self._thread.is_alive():  # else it waits on the network, and is freed after that
            self._reader.close()

    def _read(self) -> None:
        try:
            for frame in self._reader:
                if self.end is not None and frame.time >= self.end:
                    break
                if frame.time < self.start or frame.index % self.every:
                    continue
                if self.live:
                    with suppress(Empty):
                        self._ready.get_nowait()
                else:
                    self._room.get()
                if self._stopped:
                    break
                self._ready.put(frame)
        except Exception as error:  # raised again in the caller's thread
            self._ready.put(error)
        self._ready.put(None)
