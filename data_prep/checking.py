"""Refuses samples that would spoil training: damaged images, and labels that cannot be right."""

from pathlib import Path

import cv2
import numpy as np

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

MIN_SPAN = 2.0
"""The least width or height of a face's points in pixels. Labels from 0 to 1 span less."""


def checked(sample: Sample, where: Path | str) -> Sample:
    """Return the sample if its image decodes and its labels fit that image.

    `where` is the file, and the line or face in it, that the `Error` names otherwise.
    """
    try:
        height, width = sample.decode().shape[:2]
    except (Error, cv2.error) as error:
        raise Error(f"{where}: damaged image") from error
    check_labels(sample, width, height, where)
    return sample


def check_labels(sample: Sample, width: int, height: int, where: Path | str) -> None:
    """Raise an `Error` unless the labels can belong to a picture of this size in pixels."""
    sample.require_labels_near(width, height, where)
    if ((sample.visible < 0) | (sample.visible > 1)).any():
        raise Error(f"{where}: `visible` must be 1, 0 or NaN")
    if not len(sample.points):
        return
    known = sample.xy[np.isfinite(sample.xy).all(1)]
    # Single 2-D points may be unlabelled, but the 3-D points come all together or not at all.
    if not len(known) or (len(known) < len(sample.points) and np.isfinite(sample.points).any()):
        raise Error(f"{where}: the x or y of a point is not finite")
    if len(known) > 2 and np.ptp(known, axis=0).max() < MIN_SPAN:
        raise Error(f"{where}: the points span under {MIN_SPAN:g} pixels; labels must be in pixels")
    if not ((known > -1) & (known < (width, height))).all(1).any():
        raise Error(f"{where}: all points are outside the {width}×{height} image")
