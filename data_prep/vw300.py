"""300-VW (Shen et al.): videos with 68 2-D points a frame, for the video experiment."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from data_prep.reading import (
    find,
    image_beside,
    numbers,
    parsing,
    progress,
    read_image,
    read_lines,
    visible,
    without_depth,
)
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample


def read(source: Path) -> Iterator[Sample]:
    """Each video's labelled frames in order, with 0-based points. A video is one group."""
    for video in (folder.resolve().parent for folder in find(source, "annot")):
        labels = visible(video / "annot", "*.pts")
        images: Iterator[bytes]
        if (video / "imgs").is_dir():
            images = (read_image(image_beside(video / "imgs" / label.name)) for label in labels)
        else:
            images = _frames(video / "vid.avi", labels)
        for label, image in zip(progress(labels, video.name), images, strict=True):
            points = without_depth(read_pts(label) - 1)
            yield Sample(f"{video.name}/{label.stem}", image, points, group=video.name)


def read_pts(path: Path) -> np.ndarray:
    """The (68, 2) points of a .pts file as stored, with or without its header and braces."""
    lines = [line.strip("{}") for _, line in read_lines(path) if ":" not in line]
    with parsing(path):
        return numbers(" ".join(lines).split(), 136).reshape(68, 2)


def _frames(path: Path, labels: list[Path]) -> Iterator[bytes]:
    """The frames that the label files' names count from 1, as JPEG."""
    with parsing(path), av.open(str(path), format="avi") as container:
        frames = enumerate(container.decode(video=0), 1)
        for label in labels:
            frame = next((f for n, f in frames if str(n) == label.stem.lstrip("0")), None)
            if frame is None:
                raise Error(f"{path}: has no frame for {label.name}")
            yield cv2.imencode(".jpg", frame.to_ndarray(format="bgr24"))[1].tobytes()
