"""Results in iBUG's .pts format. Such a file holds one face, so a result is a folder of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.formats import Subject, Write


@contextmanager
def writer(path: Path, subject: Subject) -> Iterator[Write]:
    """Yield a function that adds a file for each face of a frame to the folder."""

    def write(frame: Frame) -> None:
        faces = frame.faces
        chosen = faces.points_2d if subject.style.points == "2d" else faces.points[..., :2]
        # In this format the first pixel is (1, 1).
        for face_id, points in zip(faces.ids.tolist(), chosen + 1, strict=True):
            lines = b"%.2f %.2f\n" * len(points) % tuple(points.ravel().tolist())
            text = b"version: 1\nn_points: %d\n{\n%s}\n" % (len(points), lines)
            (path / f"{subject.face_name(frame, face_id)}.pts").write_bytes(text)

    path.mkdir()
    yield write
