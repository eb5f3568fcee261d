"""Results as CSV: one row for each face, starting with the columns of OpenFace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import orjson

from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.formats import VERSION, Subject, Write
from mxfacelm.outputs.rounding import COORDINATE_PLACES, RATIO_PLACES, rounded


@contextmanager
def writer(path: Path, subject: Subject) -> Iterator[Write]:
    """Yield a function that appends a row for each face, or one with `success` 0 for none."""

    def numbered(*names: str, count: int = subject.num_points) -> list[str]:
        return [f"{name}_{i}" for name in names for i in range(count)]

    # Format 2's columns come last, so that those of format 1 keep their places.
    first = [*numbered("x", "y", "z", "c"), "yaw", "pitch", "roll"]
    last = numbered("x2d", "y2d") + numbered("pupil_x", "pupil_y", "eye_openness", count=2)
    last.append("mouth_openness")
    header = ["frame", "face_id", "timestamp", "confidence", "success", *first]
    header += ["width", "height", "source", "format", *last]
    source = _text_cell(subject.source)

    def write(frame: Frame) -> None:
        faces, number = frame.faces, frame.index + 1  # OpenFace counts frames from 1.
        height, width = frame.picture.shape[:2]
        middle = b",%d,%d,%s,%d," % (width, height, source, VERSION)
        if not len(faces):
            before, after = b"," * (len(first) - 1), b"," * (len(last) - 1)
            file.write(b"%d,,%.6f,0,0,%s%s%s\n" % (number, frame.time, before, middle, after))
            return
        firsts = np.hstack(
            [
                _by_axis(faces.points),
                rounded(faces.confidence, RATIO_PLACES),
                rounded(faces.pose, COORDINATE_PLACES),
            ]
        )
        openness = np.column_stack([faces.eye_openness, faces.mouth_openness])
        lasts = np.hstack(
            [_by_axis(faces.points_2d), _by_axis(faces.pupils), rounded(openness, RATIO_PLACES)]
        )
        for i, face_id in enumerate(faces.ids.tolist()):
            start = b"%d,%d,%.6f,%.3f,1," % (number, face_id, frame.time, faces.scores[i])
            cells = start.replace(b"nan", b""), _cells(firsts[i]), middle, _cells(lasts[i])
            file.write(b"%s%s%s%s\n" % cells)

    with path.open("wb", buffering=1 << 16) as file:
        file.write(",".join(header).encode() + b"\n")
        yield write


def _by_axis(points: np.ndarray) -> np.ndarray:
    """Turn points (N, K, D) into rows (N, D * K) that hold every x, then every y, and so on."""
    return rounded(points.swapaxes(1, 2), COORDINATE_PLACES).reshape(len(points), -1)


def _cells(values: np.ndarray) -> bytes:
    """Join numbers with commas, leaving NaN empty. orjson does this far faster than `csv`."""
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b"null", b"")


def _text_cell(path: str) -> bytes:
    """Quote a path, in a form that no spreadsheet takes for a formula, a number or a date."""
    if not (path[0].isalpha() or path[0] in "./\\"):
        path = "./" + path
    return b'"%s"' % path.replace('"', '""').encode(errors="backslashreplace")
