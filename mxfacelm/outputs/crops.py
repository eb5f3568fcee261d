"""Results as aligned face crops: a folder with one PNG for each face."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.alignment import align
from mxfacelm.outputs.formats import Subject, Write


@contextmanager
def writer(path: Path, subject: Subject) -> Iterator[Write]:
    """Yield a function that adds a crop of each face of a frame to the folder."""

    def write(frame: Frame) -> None:
        for face in frame.faces:  # One at a time, because an FFHQ crop takes 3 MB.
            (crop,) = align(frame.image, face, subject.style.crop)
            _, png = cv2.imencode(".png", cv2.cvtColor(crop, cv2.COLOR_RGB2BGR))
            (path / f"{subject.face_name(frame, int(face.ids[0]))}.png").write_bytes(png.data)

    path.mkdir()
    yield write
