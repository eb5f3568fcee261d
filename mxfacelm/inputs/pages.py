"""Still pictures as video: the pages of a TIFF, an animation's frames, and numbered files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.pixels import Levels
from mxfacelm.inputs.selection import Selection
from mxfacelm.inputs.stills import PictureFile

PAGE_RATE = 25.0
"""Frames a second for pictures that state no times. FFmpeg assumes the same."""


class Pages:
    """The pages of one image file, or the first picture of each of several, as frames.

    Only the selected pages are decoded. One that is damaged is left out, and raises `Error` after
    the last good frame.
    """

    live = False
    sound = None

    def __init__(self, pictures: PictureFile | list[Path], selection: Selection) -> None:
        self._pictures, self._selection = pictures, selection
        self._levels = Levels()
        self.length = len(pictures) if isinstance(pictures, list) else pictures.count
        self.rate = PAGE_RATE

    def __iter__(self) -> Iterator[Frame | None]:
        fault = None
        for index in range(self.length):
            if self._selection.wants(index, time := index / self.rate):
                try:
                    yield Frame(index, time, self._read(index))
                except Error as error:
                    fault = fault or Error(f"{error}, at frame {index}")
        if fault:
            raise fault
        pictures = self._pictures
        if isinstance(pictures, PictureFile) and not pictures.is_whole:
            raise Error(f"{pictures.name}: ended early, after {self.length} pages")

    def close(self) -> None:
        """Close the file."""
        if isinstance(self._pictures, PictureFile):
            self._pictures.close()

    def _read(self, index: int) -> np.ndarray:
        if isinstance(self._pictures, PictureFile):
            return self._pictures.read(index)
        with PictureFile(self._pictures[index], self._levels) as file:
            return file.read(0)


class Animation:
    """The frames of an animated PNG, WebP or AVIF, at their own times.

    Each frame may be drawn over the one before, so the frames before a selected one are decoded.
    """

    live = False
    sound = None

    def __init__(self, file: PictureFile, selection: Selection) -> None:
        self._file, self._selection = file, selection
        self.length = file.count
        self._first = file.read(0)  # Pillow knows a frame's duration only once it is decoded.
        self.rate = 1 / (file.duration or 1 / PAGE_RATE)

    def __iter__(self) -> Iterator[Frame | None]:
        time = 0.0
        for index in range(self.length):
            if self._selection.is_over(time):
                return
            image = self._file.read(index) if index else self._first
            yield Frame(index, time, image) if self._selection.wants(index, time) else None
            time += self._file.duration or 1 / PAGE_RATE

    def close(self) -> None:
        """Close the file."""
        self._file.close()
