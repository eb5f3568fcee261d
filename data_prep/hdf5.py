"""Reads labelled faces from HDF5 files, whose format is given in docs/data.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from data_prep.checking import checked
from data_prep.reading import find, parsing, progress, source_photo, without_depth
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

LABELS = ("points", "points_2d", "pupils", "visible")
BLOCK_ROWS = 1024
"""Labels are read this many faces at a time, so that memory does not grow with the file."""


def files(source: Path) -> list[Path]:
    """Return `source` if it is a file, and otherwise the .h5 files in that folder."""
    if not source.exists():
        raise Error(f"{source}: no such file or folder")
    return find(source, "*.h5") if source.is_dir() else [source]


def read(source: Path) -> Iterator[Sample]:
    """Yield the faces of all `files`. A face called "a.jpg" in x.h5 is named "x/a.jpg"."""
    count = None
    for path in files(source):
        with parsing(path), h5py.File(path, "r") as file:
            for sample in progress(_faces(file, path), path.name):
                count = count or len(sample.points)
                if len(sample.points) != count:
                    raise Error(f"{path}: has {len(sample.points)} points, the others {count}")
                yield sample


def _dataset(file: h5py.File, key: str) -> h5py.Dataset:
    """Return a dataset. One that points at another file is refused, as that could be any file."""
    link = file.get(key, getlink=True)
    if link is None:
        raise ValueError(f"it has no `{key}`")
    if not isinstance(link, h5py.HardLink) or file[key].external or file[key].is_virtual:
        raise ValueError(f"`{key}` is a link or is stored in another file")
    return file[key]


def _texts(values: np.ndarray) -> list[str]:
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


def _labels(file: h5py.File, count: int) -> dict[str, h5py.Dataset]:
    """Return the file's label datasets under `Sample`'s names, once their shapes are checked."""
    labels = {key: _dataset(file, key) for key in LABELS if key in file}
    points = labels.get("points", labels.get("points_2d"))
    if points is None:
        raise ValueError("it has no `points` or `points_2d`")
    k = points.shape[1] if points.ndim == 3 else 68
    shapes = {"points": (k, 3), "points_2d": (k, 2), "pupils": (2, 2), "visible": (k,)}
    for key, dataset in labels.items():
        wanted = (count, *shapes[key])
        if dataset.shape != wanted and (key, dataset.shape) != ("points", (count, k, 2)):
            raise ValueError(f"`{key}` has shape {dataset.shape}, not {wanted}")
    return labels


def _faces(file: h5py.File, path: Path) -> Iterator[Sample]:
    names, offsets = _dataset(file, "names"), _dataset(file, "image_offsets")
    groups = _dataset(file, "groups") if "groups" in file else None
    images, labels = _dataset(file, "image_bytes"), _labels(file, len(names))
    if len(offsets) != len(names) + 1 or (groups is not None and len(groups) != len(names)):
        raise ValueError("`names` and `groups` need N rows, and `image_offsets` N + 1")
    for start in range(0, len(names), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        block = {key: dataset[rows].astype(np.float32) for key, dataset in labels.items()}
        ends, block_names = offsets[start : rows.stop + 1], _texts(names[rows])
        if groups is None:
            block_groups = [f"{path.stem}/{source_photo(name)}" for name in block_names]
        else:
            block_groups = _texts(groups[rows])
        for i, (name, group) in enumerate(zip(block_names, block_groups, strict=True)):
            face: dict[str, Any] = {key: values[i] for key, values in block.items()}
            if "points" in face and face["points"].shape[1] == 2:
                face["points"] = without_depth(face["points"])
            image = images[ends[i] : ends[i + 1]].tobytes()
            sample = Sample(f"{path.stem}/{name}", image, group=group, **face)
            yield checked(sample, f"{path}: {name}")
