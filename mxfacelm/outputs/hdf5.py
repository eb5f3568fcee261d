"""Results as HDF5: one table of frames and one of faces, appended in blocks."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mxfacelm.inputs.frames import Frame
from mxfacelm.outputs.records import VERSION

_BLOCK = 256  # rows


@contextmanager
def hdf5_writer(path: Path, source: str, num_points: int) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that appends a frame to the file."""
    columns = {
        "frames/index": ("i8", ()),
        "frames/time": ("f8", ()),
        "frames/width": ("i4", ()),
        "frames/height": ("i4", ()),
        "faces/frame": ("i8", ()),
        "faces/id": ("i8", ()),
        "faces/box": ("f4", (4,)),
        "faces/score": ("f4", ()),
        "faces/points": ("f4", (num_points, 3)),
        "faces/confidence": ("f4", (num_points,)),
        "faces/pose": ("f4", (3,)),
    }
    waiting: dict[str, list[object]] = defaultdict(list)

    def flush(last: bool) -> None:
        for name, (dtype, shape) in columns.items():
            rows = np.array(waiting.pop(name, []), dtype).reshape(-1, *shape)
            if name in file:
                start = len(file[name])
                file[name].resize(start + len(rows), 0)
                file[name][start:] = rows
            elif last:  # a photo's few rows would be lost in a chunk
                file[name] = rows
            else:
                file.create_dataset(
                    name, data=rows, maxshape=(None, *shape), chunks=(_BLOCK, *shape)
                )

    def write(frame: Frame) -> None:
        faces, (height, width) = frame.faces, frame.picture.shape[:2]
        values: tuple[Any, ...] = (
            [frame.index], [frame.time], [width], [height], [frame.index] * len(faces), faces.ids,
            faces.boxes, faces.scores, faces.points, faces.confidence,
            faces.pose if len(faces) else [],
        )  # fmt: skip
        for name, rows in zip(columns, values, strict=True):
            waiting[name].extend(rows)
        if max(len(waiting["frames/index"]), len(waiting["faces/id"])) >= _BLOCK:
            flush(last=False)

    # Through a Python file, so that a full disk is an ordinary OSError.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs["format"] = VERSION
        file.attrs["source"] = source.encode(errors="backslashreplace").decode()
        yield write
        flush(last=True)
