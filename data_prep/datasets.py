"""Lists the data sets and label formats by name, and converts them to record sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import chain, islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from data_prep import hdf5, ls3dw, vw300
from data_prep.mirror import find_mirror, is_standard
from data_prep.own.face import Face, LabelledOn
from data_prep.own.images import ImageFolder
from data_prep.own.loading import load
from data_prep.reading import progress
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.training.records import write_records

MIRROR_FACES = 500
"""The mirror pairs are worked out from this many faces at the start of a data set."""


@dataclass(frozen=True)
class LabelFormat:
    """A format whose labels name their images, and may have any number of points."""

    read: Callable[[Path, ImageFolder], Iterator[Face]]
    origin: float
    """The coordinate that the format gives to the centre of the top-left pixel."""


@dataclass(frozen=True)
class Options:
    """What a user may tell a converter. `python -m data_prep --help` explains each field."""

    images: Path | None = None
    mirror: str | None = None
    points: int | None = None
    origin: float | None = None
    exif: LabelledOn | None = None
    videos: Sequence[str] | None = None


def _reader(name: str, **arguments: str) -> Callable[..., Iterator[Any]]:
    """Return this package's "module:function" with keyword arguments, imported on first use."""
    return lambda *sources: resolve_name(f"data_prep.{name}")(*sources, **arguments)


FORMATS = {
    "pts": LabelFormat(_reader("own.pts:read"), origin=1),
    "imglab": LabelFormat(_reader("own.imglab:read"), origin=0),
    "coco": LabelFormat(_reader("own.coco:read"), origin=0.5),
    "results": LabelFormat(_reader("own.results:read"), origin=0),
    "merl-rav-train": LabelFormat(_reader("own.pts:read_merl_rav", split="trainset"), origin=1),
    "merl-rav-test": LabelFormat(_reader("own.pts:read_merl_rav", split="testset"), origin=1),
    "wflw-train": LabelFormat(_reader("own.wflw:read", split="train"), origin=0),
    "wflw-test": LabelFormat(_reader("own.wflw:read", split="test"), origin=0),
}
"""Readers of labels alone. Finding images, EXIF, checks and mirror pairs are done for them."""

DATASETS: dict[str, Callable[[Path], Iterator[Sample]]] = {
    "hdf5": _reader("hdf5:read"),
    "300w-lp": _reader("lp300w:read"),
    "aflw2000": _reader("aflw2000:read"),
    **{name: _reader("ls3dw:read", part=part) for name, part in ls3dw.PARTS.items()},
    "wider-train": _reader("wider:read", split="train"),
    "wider-val": _reader("wider:read", split="val"),
    "lfw_net-train": _reader("lfw_net:read", split="train"),
    "lfw_net-test": _reader("lfw_net:read", split="test"),
    "300vw": _reader("vw300:read"),
}
"""Readers that yield finished samples."""


def convert(dataset: str, source: Path, folder: Path, options: Options | None = None) -> int:
    """Write one of `DATASETS` or `FORMATS` as a record set, and return its length."""
    options = options or Options()
    _refuse_unused(dataset, options)
    if dataset in FORMATS:
        return _convert_labels(dataset, source, folder, options)
    if dataset == "hdf5":
        return _convert_hdf5(source, folder, options)
    samples = vw300.read(source, options.videos) if options.videos else DATASETS[dataset](source)
    return write_records(samples, folder, dataset)


def _refuse_unused(dataset: str, options: Options) -> None:
    used = {"hdf5": {"mirror"}, "300vw": {"videos"}}.get(dataset, set())
    if dataset in FORMATS:
        used = {"images", "mirror", "points", "origin", "exif"}
    for field in fields(options):
        if getattr(options, field.name) is not None and field.name not in used:
            raise Error(f"--{field.name} does not apply to {dataset}")


def _convert_hdf5(source: Path, folder: Path, options: Options) -> int:
    title = " + ".join(path.name for path in hdf5.files(source))
    samples = hdf5.read(source)
    first, mirror = list(islice(samples, MIRROR_FACES)), None
    # In HDF5 files, 68 points are in iBUG's order unless the user gives other pairs.
    if first and (len(first[0].points) != 68 or options.mirror):
        xy = np.array([sample.xy for sample in first])
        mirror = find_mirror(xy, pairs=options.mirror)
        mirror = None if is_standard(xy, mirror) else mirror
    return write_records(chain(first, samples), folder, title, mirror)


def _convert_labels(dataset: str, source: Path, folder: Path, options: Options) -> int:
    if options.images and not options.images.is_dir():
        raise Error(f"{options.images}: no such folder")
    label_format = FORMATS[dataset]
    faces = label_format.read(source, ImageFolder(source, options.images))
    faces = _of_one_layout(faces, options.points)
    if not (first := list(islice(faces, MIRROR_FACES))):
        raise Error(f"{source}: holds no face with {options.points or 'labelled'} points")
    xy = np.array([face.labels.xy for face in first])
    if xy.shape[1] < 3:
        raise Error(f"{first[0].where}: has {xy.shape[1]} points, and training needs at least 3")
    mirror = find_mirror(xy, first[0].point_names, options.mirror)
    origin = label_format.origin if options.origin is None else options.origin
    samples = load(progress(chain(first, faces), dataset), origin, mirror, options.exif)
    title = f"{source.resolve().name} ({dataset})"
    return write_records(samples, folder, title, None if is_standard(xy, mirror) else mirror)


def _of_one_layout(faces: Iterator[Face], count: int | None) -> Iterator[Face]:
    """Yield the faces that have `count` points. Without a count, all must have the same number."""
    first = None
    for face in faces:
        points = len(face.labels.points)
        if count not in (None, points):
            continue
        first = first or face
        if points != (expected := len(first.labels.points)):
            raise Error(
                f"{face.where}: has {points} points, but {first.where} has {expected}; "
                f"keep one kind, as with --points {expected}"
            )
        if face.point_names != first.point_names:
            raise Error(f"{face.where}: its points have other names than those of {first.where}")
        yield face
