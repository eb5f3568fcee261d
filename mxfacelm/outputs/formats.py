"""The table of result formats, and what a format's writer is given.

To add a format, put a module in this package and a line in `FORMATS`. The module defines
`writer(path, subject)`: a context manager that yields a function, which is called with each
`Frame` in turn. It may make `path` a file, or a folder of files without subfolders.
"""

import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mxfacelm.common.files import shortened
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.video import Video

VERSION = 2
"""The version of the results, which JSON, CSV and HDF5 store as `format`."""

type Write = Callable[[Frame], object]


@dataclass(frozen=True)
class Style:
    """The options that change how some formats show the landmarks."""

    points: Literal["2d", "3d"] = "3d"
    """Which set of points is drawn, and written to .pts files."""
    crop: Literal["arcface", "ffhq"] = "arcface"
    """The convention for aligned crops."""


@dataclass(frozen=True)
class Subject:
    """The input that a writer's frames come from."""

    source: str
    """The input's name, as the user gave it."""
    num_points: int
    video: Video | None = None
    """None for a photo."""
    threads: int | None = None
    style: Style = Style()

    def face_name(self, frame: Frame, face_id: int) -> str:
        """Return the name, without an ending, for a file that holds one face of a frame."""
        stem = f"{frame.index:06d}" if self.video else shortened(Path(self.source).stem)
        return f"{stem}_{face_id}"


@dataclass(frozen=True)
class Format:
    """A kind of result."""

    module: str
    """The module of this package that writes it. It is imported only when it is needed."""
    photo_ending: str
    video_ending: str
    uses: tuple[str, ...] = ()
    """The fields of `Style` that its writer reads. The others keep their defaults."""

    def ending(self, is_video: bool) -> str:
        """Return what is added to an input's name to name its result."""
        return self.video_ending if is_video else self.photo_ending

    def used_of(self, style: Style) -> dict[str, str]:
        """Return the fields of the style that this format uses."""
        return {field: getattr(style, field) for field in self.uses}

    def writer(self, path: Path, subject: Subject) -> AbstractContextManager[Write]:
        """Return a context manager that yields a function to write a frame to `path`."""
        return importlib.import_module(f"{__package__}.{self.module}").writer(path, subject)


FORMATS = {
    "overlay": Format("overlay", ".overlay.jpg", ".overlay.mp4", uses=("points",)),
    "json": Format("jsonl", ".json", ".jsonl"),
    "csv": Format("csv", ".csv", ".csv"),
    "pts": Format("pts", ".points", ".points", uses=("points",)),
    "h5": Format("hdf5", ".h5", ".h5"),
    "crops": Format("crops", ".crops", ".crops", uses=("crop",)),
}
