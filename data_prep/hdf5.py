"""Labelled faces in HDF5: the way to bring your own. docs/data.md gives the format."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from data_prep.reading import checked_image, find, numbers, parsing, progress, source_photo
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample


def files(source: Path) -> list[Path]:
    """One file, or every .h5 file in a folder."""
    if not source.exists():
        raise Error(f"{source}: no such file or folder")
    return find(source, "*.h5") if source.is_dir() else [source]


def read(source: Path) -> Iterator[Sample]:
    """The faces of all `files`, each named after its file."""
    for path in files(source):
        with parsing(path), h5py.File(path, "r") as file:
            yield from _faces(file, path)


def _dataset(file: h5py.File, key: str) -> h5py.Dataset:
    """A dataset whose values lie in the file itself: HDF5 can also point at any other file."""
    link = file.get(key, getlink=True)
    if link is None:
        raise ValueError(f"it has no `{key}`")
    if not isinstance(link, h5py.HardLink) or file[key].external or file[key].is_virtual:
        raise ValueError(f"`{key}` is a link or is stored in another file")
    return file[key]


def _texts(file: h5py.File, key: str) -> list[str]:
    return [v.decode() if isinstance(v, bytes) else str(v) for v in _dataset(file, key)[:]]


def _faces(file: h5py.File, path: Path) -> Iterator[Sample]:
    names = _texts(file, "names")
    if "groups" in file:
        groups = _texts(file, "groups")
    else:
        groups = [f"{path.stem}/{source_photo(name)}" for name in names]
    points, offsets = _dataset(file, "points")[:], _dataset(file, "image_offsets")[:]
    images = _dataset(file, "image_bytes")
    if points.shape[1:] not in ((68, 3), (68, 2)):
        raise ValueError(f"`points` has shape {points.shape}, not N×68×3 or N×68×2")
    if not len(names) == len(groups) == len(points) == len(offsets) - 1:
        raise ValueError("`names`, `groups` and `points` need N rows, and `image_offsets` N + 1")
    if points.shape[2] == 2:
        points = np.dstack([points, np.full(points.shape[:2], np.nan)])
    for i, name in enumerate(progress(names, path.name)):
        with parsing(f"{path}: {name}"):
            numbers(points[i, :, :2], 68, 2)
        image = checked_image(images[offsets[i] : offsets[i + 1]].tobytes(), f"{path}: {name}")
        yield Sample(f"{path.stem}/{name}", image, points[i].astype(np.float32), group=groups[i])
