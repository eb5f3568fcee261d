"""Record sets: a folder with `data.rec`, `data.idx` (MXNet's indexed RecordIO) and `records.json`.

A record's label is [K, yaw, pitch, roll, K × (x, y, z), M × (x0, y0, x1, y1)]; its payload is the
encoded image. The manifest lists names and groups in record order.
"""

import struct
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mxfacelm.common.files import atomic, read_manifest, write_manifest
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets.compat import recordio

FORMAT = 1
MANIFEST = "records.json"


def _open(folder: Path, mode: str) -> recordio.MXIndexedRecordIO:
    return recordio.MXIndexedRecordIO(str(folder / "data.idx"), str(folder / "data.rec"), mode)


def write_records(samples: Iterable[Sample], folder: Path, title: str) -> int:
    """Write a record set, whole or not at all, and return its length."""
    if folder.exists() and {p.name for p in folder.iterdir()} - {MANIFEST, "data.idx", "data.rec"}:
        raise Error(f"{folder}: holds other files; give a new or empty folder")
    names: list[str] = []
    groups: list[str] = []
    with atomic(folder.resolve()) as draft:
        draft.mkdir()
        with closing(_open(draft, "w")) as writer:
            for i, sample in enumerate(samples):
                label = np.r_[
                    len(sample.points), sample.pose, sample.points.flat, sample.boxes.flat
                ]
                header = struct.pack("IfQQ", len(label), 0, i, 0)  # RecordIO's `IRHeader`
                writer.write_idx(i, header + label.astype(np.float32).tobytes() + sample.image)
                names.append(sample.name)
                groups.append(sample.group)
        if not names:
            raise Error(f"{title}: no samples were found")
        sizes = [(draft / name).stat().st_size for name in ("data.idx", "data.rec")]
        fields = {"title": title, "bytes": sizes, "names": names, "groups": groups}
        write_manifest(draft / MANIFEST, FORMAT, fields)
    return len(names)


class Records(Sequence[Sample]):
    """A record set, read on demand. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            raise Error(f"{folder}: not a record set; make one with `python -m data_prep`")
        manifest = read_manifest(folder / MANIFEST, FORMAT)
        for name, size in zip(("data.idx", "data.rec"), manifest["bytes"], strict=True):
            if (folder / name).stat().st_size != size:
                raise Error(f"{folder / name}: damaged file; convert the data set again")
        self.title: str = manifest["title"]
        self.names: list[str] = manifest["names"]
        self._groups: list[str] = manifest["groups"]
        self._reader = _open(folder, "r")
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[index]
        with self._lock:
            header, image = recordio.unpack(self._reader.read_idx(index))
        pose, points, boxes = np.split(header.label[1:], [3, 3 + 3 * int(header.label[0])])
        name, group = self.names[index], self._groups[index]
        return Sample(name, image, points.reshape(-1, 3), boxes.reshape(-1, 4), pose, group)
