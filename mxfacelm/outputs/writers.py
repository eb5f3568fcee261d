"""The result formats, each a context manager that yields a function to write a frame."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2

from mxfacelm.errors import Error
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.video import Video
from mxfacelm.outputs import records
from mxfacelm.outputs.drawing import draw

Write = Callable[[Frame], object]


@dataclass(frozen=True)
class Subject:
    """What the results are about."""

    source: str
    num_points: int
    video: Video | None = None
    """None for a photo."""
    threads: int | None = None


@dataclass(frozen=True)
class Format:
    """A kind of result: how its name ends, and how it is written to a path."""

    photo_ending: str
    video_ending: str
    writer: Callable[[Path, Subject], AbstractContextManager[Write]]

    def ending(self, is_video: bool) -> str:
        return self.video_ending if is_video else self.photo_ending


@contextmanager
def _overlay(path: Path, subject: Subject) -> Iterator[Write]:
    def write_photo(frame: Frame) -> None:
        image = draw(frame.image, frame.faces)
        if max(image.shape) > 65_500:
            raise Error(f"{subject.source}: too long for a JPEG overlay; use --format json")
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR, image)
        path.write_bytes(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].data)

    if subject.video is None:
        yield write_photo
    else:
        from mxfacelm.outputs.encoding import overlay_writer

        with overlay_writer(path, subject.video, subject.threads) as write:
            yield write


@contextmanager
def _json(path: Path, subject: Subject) -> Iterator[Write]:
    with path.open("wb", buffering=1 << 16) as file:
        yield lambda frame: file.write(records.json_line(subject.source, frame))


@contextmanager
def _csv(path: Path, subject: Subject) -> Iterator[Write]:
    with path.open("wb", buffering=1 << 16) as file:
        file.write(records.csv_header(subject.num_points))
        yield lambda frame: file.write(records.csv_rows(subject.source, frame, subject.num_points))


@contextmanager
def _pts(path: Path, subject: Subject) -> Iterator[Write]:
    """A .pts file holds one face, so the result is a folder of them."""

    def write(frame: Frame) -> None:
        stem = f"{frame.index:06d}" if subject.video else Path(subject.source).stem
        for number, points in zip(frame.faces.ids, frame.faces.points, strict=True):
            (path / f"{stem}_{number}.pts").write_bytes(records.pts_text(points))

    path.mkdir()
    yield write


def _h5(path: Path, subject: Subject) -> AbstractContextManager[Write]:
    from mxfacelm.outputs.hdf5 import hdf5_writer

    return hdf5_writer(path, subject.source, subject.num_points)


FORMATS = {
    "overlay": Format(".overlay.jpg", ".overlay.mp4", _overlay),
    "json": Format(".json", ".jsonl", _json),
    "csv": Format(".csv", ".csv", _csv),
    "pts": Format(".points", ".points", _pts),
    "h5": Format(".h5", ".h5", _h5),
}


def to_stdout(lines: bytes) -> None:
    """Write JSON Lines to standard output at once, for the program that waits on the pipe."""
    sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()
