"""Reads 300-VW (Shen et al.), whose videos have 68 2-D points in each frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import cv2

from data_prep.checking import checked
from data_prep.own.pts import read_pts
from data_prep.reading import find, image_beside, numbers, parsing, progress, visible
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample


def videos(source: Path) -> dict[str, Path]:
    """Return each video's folder by its name, such as "001". `source` may be one such folder."""
    folders = (labels.resolve().parent for labels in find(source, "annot"))
    return {folder.name: folder for folder in folders}


def read(source: Path, names: Sequence[str] = ()) -> Iterator[Sample]:
    """Yield the labelled frames of the named videos, or of all. Each video is one group."""
    folders = videos(source)
    if unknown := set(names) - folders.keys():
        raise Error(f"{source}: holds no video {min(unknown)}")
    for video in (folders[name] for name in dict.fromkeys(names or folders)):
        labels = visible(video / "annot", "*.pts")
        images: Iterator[bytes]
        if (video / "imgs").is_dir():
            images = (image_beside(video / "imgs" / label.name).read_bytes() for label in labels)
        else:
            images = _frames(video / "vid.avi", labels)
        for label, image in zip(progress(labels, video.name), images, strict=True):
            with parsing(label):
                xy = numbers(read_pts(label), 68, 2) - 1
            name = f"{video.name}/{label.stem}"
            yield checked(Sample(name, image, group=video.name, points_2d=xy), label)


def _frames(path: Path, labels: list[Path]) -> Iterator[bytes]:
    """Yield each label's frame as JPEG. A label file is named after its frame, counted from 1."""
    with parsing(path), av.open(str(path), format="avi") as container:
        frames = enumerate(container.decode(video=0), 1)
        for label in labels:
            frame = next((f for n, f in frames if str(n) == label.stem.lstrip("0")), None)
            if frame is None:
                raise Error(f"{path}: has no frame for {label.name}")
            yield cv2.imencode(".jpg", frame.to_ndarray(format="bgr24"))[1].tobytes()
