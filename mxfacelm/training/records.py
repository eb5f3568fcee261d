"""Writes and reads record sets, the folders that training and evaluation take their data from.

A record set holds `data.rec` and `data.idx`, which are MXNet's indexed RecordIO, and the manifest
`records.json`. Each record is one `Sample` with K points and M boxes.

In format 2, a record's label is K, M, the lengths in bytes of the name and of the group, and then
the flattened pose, points, boxes, 2-D points, pupils and visibility. Its payload is the image file
followed by the name and the group in UTF-8.

In format 1, the label is K, the pose, the points and the boxes. The payload is the image file, and
the manifest lists all names and groups.
"""

import hashlib
import io
import struct
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mxfacelm.common.files import atomic, read_manifest, write_manifest
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets.compat import recordio

FORMAT = 2
MANIFEST = "records.json"
DATA_FILES = ("data.idx", "data.rec")


def _pack(sample: Sample, index: int) -> bytes:
    """Return a sample as a record of format 2."""
    name, group = (text.encode(errors="surrogatepass") for text in (sample.name, sample.group))
    counts = len(sample.points), len(sample.boxes), len(name), len(group)
    arrays = sample.pose, sample.points, sample.boxes, sample.points_2d, sample.pupils
    label = np.concatenate([counts, *arrays, sample.visible], axis=None).astype(np.float32)
    header = struct.pack("IfQQ", len(label), 0, index, 0)  # RecordIO's `IRHeader`
    return b"".join([header, label.tobytes(), sample.image, name, group])


def _unpack(label: np.ndarray, payload: bytes) -> Sample:
    """Return the sample in a record of format 2."""
    k, m, name_bytes, group_bytes = map(int, label[:4])
    ends = np.cumsum([3, 3 * k, 4 * m, 2 * k, 4])
    pose, points, boxes, points_2d, pupils, visible = np.split(label[4:], ends)
    group_at = len(payload) - group_bytes
    name_at = group_at - name_bytes
    return Sample(
        name=payload[name_at:group_at].decode(errors="surrogatepass"),
        image=payload[:name_at],
        points=points.reshape(k, 3),
        boxes=boxes.reshape(m, 4),
        pose=pose,
        group=payload[group_at:].decode(errors="surrogatepass"),
        points_2d=points_2d.reshape(k, 2),
        pupils=pupils.reshape(2, 2),
        visible=visible,
    )


def _unpack_format_1(label: np.ndarray, image: bytes, name: str, group: str) -> Sample:
    """Return the sample in a record of format 1."""
    pose, points, boxes = np.split(label[1:], [3, 3 + 3 * int(label[0])])
    return Sample(name, image, points.reshape(-1, 3), boxes.reshape(-1, 4), pose, group)


def _sizes(folder: Path) -> list[int]:
    return [(folder / name).stat().st_size for name in DATA_FILES]


def _checksums(folder: Path) -> list[str]:
    def checksum(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return [checksum(folder / name) for name in DATA_FILES]


def _is_replaceable(folder: Path) -> bool:
    """Whether the folder is absent or empty, or holds just a record set as it was written."""
    if not folder.exists():
        return True
    if not folder.is_dir():
        return False
    if not (names := {path.name for path in folder.iterdir()}):
        return True
    if names != {MANIFEST, *DATA_FILES}:
        return False
    try:
        manifest = read_manifest(folder / MANIFEST, FORMAT)
    except Error:
        return False
    if manifest.get("bytes") != _sizes(folder):
        return False
    # Format 1, whose manifest lists the names, has only the sizes to go by.
    return "names" in manifest or manifest.get("sha256") == _checksums(folder)


def _require_replaceable(folder: Path) -> None:
    if not _is_replaceable(folder):
        raise Error(f"{folder}: holds other files, or changed ones; give a new or empty folder")


def write_records(
    samples: Iterable[Sample], folder: Path, title: str, mirror: Sequence[int] | None = None
) -> int:
    """Write a record set, whole or not at all, and return its length.

    `mirror` gives each point's partner in a mirrored picture. Leave it out for the standard 68 and
    5 points. An earlier record set in `folder` is replaced; a folder with anything else is refused.
    """
    _require_replaceable(folder)
    count = 0
    with atomic(folder.resolve()) as draft:
        draft.mkdir()
        paths = [str(draft / name) for name in DATA_FILES]
        with closing(recordio.MXIndexedRecordIO(*paths, "w")) as writer:
            for sample in samples:
                writer.write_idx(count, _pack(sample, count))
                # The index is on disk already. MXNet's copy of it would grow with every record.
                writer.idx.clear()
                writer.keys.clear()
                count += 1
        if not count:
            raise Error(f"{title}: no samples were found")
        partners = None if mirror is None else [int(partner) for partner in mirror]
        fields = {"title": title, "mirror": partners, "bytes": _sizes(draft)}
        write_manifest(draft / MANIFEST, FORMAT, fields | {"sha256": _checksums(draft)})
        _require_replaceable(folder)  # again, because a conversion can take hours
    return count


class _Reader(recordio.MXIndexedRecordIO):
    """MXNet's reader, with the index in an array of 8 bytes a record instead of a dictionary."""

    def open(self) -> None:
        recordio.MXRecordIO.open(self)
        with Path(self.idx_path).open() as self.fidx:
            self.idx = np.fromiter((int(line.split()[1]) for line in self.fidx), np.int64)


class Records(Sequence[Sample]):
    """A record set, whose samples are read from disk on demand.

    Threads may share it, and it can be sent to other processes.
    """

    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            raise Error(f"{folder}: not a record set; make one with `python -m data_prep`")
        manifest = read_manifest(folder / MANIFEST, FORMAT)
        if not {"title", "bytes"} <= manifest.keys():
            raise Error(f"{folder / MANIFEST}: damaged file")
        for name, size in zip(DATA_FILES, manifest["bytes"], strict=True):
            if (folder / name).stat().st_size != size:
                raise Error(f"{folder / name}: damaged file; convert the data set again")
        self.folder = folder.resolve()
        self.title: str = manifest["title"]
        self.mirror = tuple(manifest["mirror"]) if manifest.get("mirror") else None
        """Each point's partner. It is None for the standard 68 and 5 points, and without points."""
        self._format_1 = manifest if "names" in manifest else None
        self._reader = _Reader(*(str(self.folder / name) for name in DATA_FILES), "r")
        self._length = len(self._reader.idx)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[Records], tuple[Path]]:
        return Records, (self.folder,)

    @cached_property
    def names(self) -> list[str]:
        """The names of all samples. The first use reads the whole record set."""
        return [sample.name for sample in self]

    def require_sound_labels(self) -> None:
        """Refuse labels that are infinite or far outside their image, as format 1 may hold."""
        for sample in self if self._format_1 else ():
            # Only the image's header is read here. Decoding reports a damaged image.
            image = io.BytesIO(sample.image)
            with suppress(OSError, Image.DecompressionBombError), Image.open(image) as header:
                sample.require_labels_near(*header.size, sample.name)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[index]
        with self._lock:
            header, payload = recordio.unpack(self._reader.read_idx(index))
        label = header.label.copy()  # a view would keep a second copy of the image alive
        if old := self._format_1:
            return _unpack_format_1(label, payload, old["names"][index], old["groups"][index])
        return _unpack(label, payload)
