"""The text formats: a frame as a JSON line, as CSV rows, and as .pts files."""

import json
from functools import lru_cache

import numpy as np
import orjson

from mxfacelm.inputs.frames import Frame

VERSION = 1
"""Of the JSON, CSV and HDF5 results, where it is stored as `format`."""

_NUMPY = orjson.OPT_SERIALIZE_NUMPY


def _rounded(values: np.ndarray, places: int) -> np.ndarray:
    """As orjson wants it: contiguous. Rounding in float32 gives the shortest digits."""
    return np.ascontiguousarray(values, np.float32).round(places)


@lru_cache(1)
def _json_text(text: str) -> orjson.Fragment:
    """Escaped by the standard library, which also takes file names that are not valid UTF-8."""
    return orjson.Fragment(json.dumps(text))


def json_line(source: str, frame: Frame) -> bytes:
    """One record, ended by a newline. NaN becomes null."""
    faces, entries = frame.faces, []
    if len(faces):
        boxes, points, pose = (_rounded(a, 2) for a in (faces.boxes, faces.points, faces.pose))
        scores, confidence = _rounded(faces.scores, 3), _rounded(faces.confidence, 3)
        entries = [
            {
                "id": number,
                "box": boxes[i],
                "score": scores[i],
                "points": points[i],
                "confidence": confidence[i],
                "pose": {"yaw": pose[i, 0], "pitch": pose[i, 1], "roll": pose[i, 2]},
            }
            for i, number in enumerate(faces.ids.tolist())
        ]
    record = {
        "format": VERSION,
        "source": _json_text(source),
        "frame": frame.index,
        "time": round(frame.time, 6),
        "width": frame.picture.shape[1],
        "height": frame.picture.shape[0],
        "faces": entries,
    }
    return orjson.dumps(record, option=_NUMPY | orjson.OPT_APPEND_NEWLINE)


def csv_header(num_points: int) -> bytes:
    """OpenFace's columns, then those that it lacks or defines differently."""
    points = [f"{axis}_{i}" for axis in ("x", "y", "z", "c") for i in range(num_points)]
    first = "frame,face_id,timestamp,confidence,success"
    return f"{first},{','.join(points)},yaw,pitch,roll,width,height,source,format\n".encode()


def csv_rows(source: str, frame: Frame, num_points: int) -> bytes:
    """A row per face, or one with `success` 0. Frames count from 1, as in OpenFace."""
    if not (source[0].isalpha() or source[0] in "./\\"):
        source = "./" + source  # the same path, but never a formula, number or date
    height, width = frame.picture.shape[:2]
    quoted = source.replace('"', '""')
    end = f',{width},{height},"{quoted}",{VERSION}\n'.encode(errors="backslashreplace")
    faces, place = frame.faces, frame.index + 1
    if not len(faces):
        return b"%d,,%.6f,0,0%s%s" % (place, frame.time, b"," * (4 * num_points + 3), end)
    xyz = _rounded(faces.points.swapaxes(1, 2), 2).reshape(len(faces), -1)
    table = np.hstack([xyz, _rounded(faces.confidence, 3), _rounded(faces.pose, 2)])
    rows = []
    for number, score, values in zip(faces.ids.tolist(), faces.scores.tolist(), table, strict=True):
        start = b"%d,%d,%.6f,%.3f,1," % (place, number, frame.time, score)
        numbers = orjson.dumps(values, option=_NUMPY)[1:-1]
        rows.append(start.replace(b"nan", b"") + numbers.replace(b"null", b"") + end)
    return b"".join(rows)


def pts_text(points: np.ndarray) -> bytes:
    """One face's (K, 2 or 3) points in iBUG's format, whose first pixel is (1, 1)."""
    lines = b"%.2f %.2f\n" * len(points) % tuple((points[:, :2] + 1).ravel().tolist())
    return b"version: 1\nn_points: %d\n{\n%s}\n" % (len(points), lines)
