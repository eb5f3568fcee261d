"""Joins faces with their images, and moves their labels into the upright picture's pixels."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from data_prep.checking import check_labels
from data_prep.own.face import Face, LabelledOn
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.inputs.images import read_image
from mxfacelm.inputs.orientation import Orientation
from mxfacelm.inputs.video import Video

DECODER_TOLERANCE = 2
"""The mean difference in grey levels up to which two decoders have read the same picture."""


def load(
    faces: Iterable[Face], origin: float, mirror: Sequence[int], exif: LabelledOn | None
) -> Iterator[Sample]:
    """Yield each face as a checked sample.

    `origin` is the coordinate that the labels give to the centre of the top-left pixel. `exif`
    overrides what the label files imply about photos that have an EXIF orientation.
    """
    for (path, is_photo), shown in groupby(faces, lambda face: (face.image, face.frame is None)):
        if is_photo:
            pixels, turn = read_image(path), _exif_orientation(path)
            image = _for_training(path.read_bytes(), pixels)
            height, width = pixels.shape[:2]
            # Data sets often hold a copy of a photo for each of its faces, under another name.
            group = hashlib.sha256(image).hexdigest()[:16]
            for face in shown:
                sample = replace(_shifted(face.labels, -origin), image=image, group=group)
                if _labels_stored_pixels(face, turn, (width, height), exif):
                    sample = _turned_upright(sample, turn, (width, height), mirror)
                check_labels(sample, width, height, face.where)
                yield sample
        else:
            yield from _video_samples(path, shown, origin)


def _video_samples(path: Path, faces: Iterable[Face], origin: float) -> Iterator[Sample]:
    """Yield the faces of one video, with their frames as JPEG. The video is one group."""
    with Video(path) as video:
        frames = iter(video)
        for index, same_frame in groupby(faces, lambda face: face.frame):
            shown = list(same_frame)
            if (frame := next((frame for frame in frames if frame.index == index), None)) is None:
                raise Error(f"{shown[0].where}: {path} has no frame {index} after the one before")
            image, (height, width) = _encoded(frame.image, ".jpg"), frame.image.shape[:2]
            for face in shown:
                sample = replace(_shifted(face.labels, -origin), image=image, group=path.name)
                _require_size(face, (width, height))
                check_labels(sample, width, height, face.where)
                yield sample


def _encoded(pixels: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def _for_training(data: bytes, pixels: np.ndarray) -> bytes:
    """Return the image file itself if training decodes it to these pixels, and otherwise a PNG."""
    with suppress(Error, cv2.error):
        decoded = Sample("", data).decode()
        same_size = decoded.shape == pixels.shape
        if same_size and cv2.norm(decoded, pixels, cv2.NORM_L1) <= DECODER_TOLERANCE * pixels.size:
            return data
    return _encoded(pixels, ".png")


def _exif_orientation(path: Path) -> Orientation:
    with suppress(Exception), Image.open(path) as image:  # A broken EXIF block turns nothing.
        return Orientation.of_exif(image.getexif().get(ExifTags.Base.Orientation))
    return Orientation()


def _require_size(face: Face, *sizes: tuple[int, int]) -> None:
    if face.size and face.size not in sizes:
        stated, real = ("×".join(map(str, size)) for size in (face.size, sizes[0]))
        raise Error(f"{face.where}: labelled at {stated} pixels, but {face.image} is {real}")


def _labels_stored_pixels(
    face: Face, turn: Orientation, size: tuple[int, int], exif: LabelledOn | None
) -> bool:
    """Whether the labels must be turned as the photo was. `size` is that of the upright photo."""
    stored_size = size[::-1] if turn.transpose else size
    _require_size(face, size, stored_size)
    if not any(turn):
        return False
    if exif:
        return exif == "stored"
    # A program that shows photos upright is believed over the size that it states.
    if face.size and stored_size != size and face.labelled_on != "upright":
        return face.size == stored_size
    if face.labelled_on:
        return face.labelled_on == "stored"
    raise Error(
        f"{face.where}: {face.image} has an EXIF orientation; give --exif upright if it was "
        "labelled as viewers show it, or --exif stored if as its pixels are stored"
    )


def _shifted(sample: Sample, shift: float) -> Sample:
    return replace(
        sample,
        points=sample.points + (shift, shift, 0),
        points_2d=sample.points_2d + shift,
        pupils=sample.pupils + shift,
        boxes=sample.boxes + shift,
    )


def _turned_upright(
    sample: Sample, turn: Orientation, size: tuple[int, int], mirror: Sequence[int]
) -> Sample:
    """Return labels of a photo's stored pixels as labels of the upright photo of this size."""

    def moved(xy: np.ndarray) -> np.ndarray:
        xy = xy[..., ::-1] if turn.transpose else xy
        return np.where((turn.flip_x, turn.flip_y), np.subtract(size, 1) - xy, xy)

    # In a mirror image, the left eye has become the right one.
    is_mirrored = sum(turn) % 2
    order = list(mirror) if is_mirrored else slice(None)
    return replace(
        sample,
        points=np.c_[moved(sample.points[:, :2]), sample.points[:, 2]][order],
        points_2d=moved(sample.points_2d)[order],
        visible=sample.visible[order],
        pupils=moved(sample.pupils)[:: -1 if is_mirrored else 1],
        boxes=np.sort(moved(sample.boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4),
    )
