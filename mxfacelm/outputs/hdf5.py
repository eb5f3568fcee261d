"""Results as HDF5: one table of frames and one of faces, which grow in blocks."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.formats import VERSION, Subject, Write

_BLOCK_ROWS = 256


@contextmanager
def writer(path: Path, subject: Subject) -> Iterator[Write]:
    """Yield a function that appends a frame and its faces to the file."""
    # Each dataset of faces has an attribute of `Faces`, a type, and the shape of one row.
    face_columns = {
        "faces/id": ("ids", "i8", ()),
        "faces/box": ("boxes", "f4", (4,)),
        "faces/score": ("scores", "f4", ()),
        "faces/points": ("points", "f4", (subject.num_points, 3)),
        "faces/confidence": ("confidence", "f4", (subject.num_points,)),
        "faces/pose": ("pose", "f4", (3,)),
        "faces/points_2d": ("points_2d", "f4", (subject.num_points, 2)),
        "faces/pupils": ("pupils", "f4", (2, 2)),
        "faces/eye_openness": ("eye_openness", "f4", (2,)),
        "faces/mouth_openness": ("mouth_openness", "f4", ()),
    }
    columns = {
        "frames/index": ("i8", ()),
        "frames/time": ("f8", ()),
        "frames/width": ("i4", ()),
        "frames/height": ("i4", ()),
        "faces/frame": ("i8", ()),
        **{name: (dtype, shape) for name, (_, dtype, shape) in face_columns.items()},
    }
    waiting: dict[str, list[object]] = defaultdict(list)

    def flush(last: bool) -> None:
        for name, (dtype, shape) in columns.items():
            rows = np.array(waiting.pop(name, []), dtype).reshape(-1, *shape)
            if name in file:
                start = len(file[name])
                file[name].resize(start + len(rows), 0)
                file[name][start:] = rows
            elif last:  # A whole chunk would be far larger than a photo's few rows.
                file[name] = rows
            else:
                file.create_dataset(
                    name, data=rows, maxshape=(None, *shape), chunks=(_BLOCK_ROWS, *shape)
                )

    def write(frame: Frame) -> None:
        height, width = frame.picture.shape[:2]
        row = {"index": frame.index, "time": frame.time, "width": width, "height": height}
        for name, value in row.items():
            waiting[f"frames/{name}"].append(value)
        if len(frame.faces):
            waiting["faces/frame"] += [frame.index] * len(frame.faces)
            for name, (attribute, _, _) in face_columns.items():
                waiting[name].extend(getattr(frame.faces, attribute))
        if max(len(waiting["frames/index"]), len(waiting["faces/id"])) >= _BLOCK_ROWS:
            flush(last=False)

    # h5py writes through a Python file, so that a full disk is an ordinary OSError.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs["format"] = VERSION
        file.attrs["source"] = subject.source.encode(errors="backslashreplace").decode()
        yield write
        flush(last=True)
