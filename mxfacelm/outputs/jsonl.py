"""Results as JSON Lines: one record for each frame."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from mxfacelm.faces import Faces
from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.formats import VERSION, Subject, Write
from mxfacelm.outputs.rounding import COORDINATE_PLACES, RATIO_PLACES, rounded


@contextmanager
def writer(path: Path, subject: Subject) -> Iterator[Write]:
    """Yield a function that appends a frame's record to the file."""
    with path.open("wb", buffering=1 << 16) as file:
        yield lambda frame: file.write(json_line(subject.source, frame))


def json_line(source: str, frame: Frame) -> bytes:
    """Return one record, ended by a newline. NaN becomes null."""
    record = {
        "format": VERSION,
        # Unlike orjson, the standard library takes file names that are not valid UTF-8.
        "source": orjson.Fragment(json.dumps(source)),
        "frame": frame.index,
        "time": round(frame.time, 6),
        "width": frame.picture.shape[1],
        "height": frame.picture.shape[0],
        "faces": _entries(frame.faces) if len(frame.faces) else [],
    }
    return orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def to_stdout(lines: bytes) -> None:
    """Write JSON Lines to standard output at once, for the program that waits on the pipe."""
    sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()


def _entries(faces: Faces) -> list[dict[str, object]]:
    angles = rounded(faces.pose, COORDINATE_PLACES)
    fields = {
        "id": faces.ids.tolist(),
        "box": rounded(faces.boxes, COORDINATE_PLACES),
        "score": rounded(faces.scores, RATIO_PLACES),
        "points": rounded(faces.points, COORDINATE_PLACES),
        "confidence": rounded(faces.confidence, RATIO_PLACES),
        "pose": [{"yaw": each[0], "pitch": each[1], "roll": each[2]} for each in angles],
        "points_2d": rounded(faces.points_2d, COORDINATE_PLACES),
        "pupils": rounded(faces.pupils, COORDINATE_PLACES),
        "eye_openness": rounded(faces.eye_openness, RATIO_PLACES),
        "mouth_openness": rounded(faces.mouth_openness, RATIO_PLACES),
    }
    return [{name: values[i] for name, values in fields.items()} for i in range(len(faces))]
