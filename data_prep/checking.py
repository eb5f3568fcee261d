"""Refuses samples that would spoil training: damaged images, and labels that cannot be right."""

from pathlib import Path

import numpy as np

from data_prep.reading import parsing
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

MAX_OVERHANG = 1.0
"""How far a label may lie outside its picture, as a multiple of the picture's longer side.

A face that the frame cuts off has points outside the picture, but not as far away as this.
"""


def checked(sample: Sample, where: Path | str) -> Sample:
    """Return the sample if its image decodes and its labels fit that image.

    `where` is the file, and the line or face in it, that the `Error` names otherwise.
    """
    try:
        with parsing(where):
            height, width = sample.decode().shape[:2]
    except Error as error:
        raise Error(f"{where}: damaged image") from error
    places = [sample.points[:, :2], sample.points_2d, sample.pupils, sample.boxes.reshape(-1, 2)]
    xy = np.concatenate(places)
    if np.isinf(xy).any() or np.isinf(sample.points).any() or np.isinf(sample.pose).any():
        raise Error(f"{where}: a label is not finite")
    lacks_some = np.isnan(sample.points[:, :2]).any() and not np.isnan(sample.points).all()
    if lacks_some or (len(sample.points) and np.isnan(sample.xy).all()):
        raise Error(f"{where}: the x or y of a point is not finite")
    if ((sample.visible < 0) | (sample.visible > 1)).any():
        raise Error(f"{where}: `visible` must be 1, 0 or NaN")
    margin = MAX_OVERHANG * max(height, width)
    far = ((xy < -margin) | (xy > (width + margin, height + margin))).any(1)
    if far.any():
        x, y = xy[far][0]
        raise Error(f"{where}: the label ({x:g}, {y:g}) is far outside the {width}×{height} image")
    return sample
