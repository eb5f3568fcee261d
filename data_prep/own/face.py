"""One face as a label file describes it, before its image has been read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mxfacelm.evaluation.sample import Sample

type LabelledOn = Literal["upright", "stored"]
"""Whether labels were placed on a photo as its EXIF block turns it, or on its stored pixels."""


@dataclass(frozen=True)
class Face:
    """A face's labels, and what its label file says about its image."""

    labels: Sample
    """The name and the labels, in the file's own coordinates and with an empty `image`."""
    image: Path
    where: str
    """The label file and the line or entry in it, for messages."""
    size: tuple[int, int] | None = None
    """The width and height in pixels of the picture that was labelled, if the file states them."""
    labelled_on: LabelledOn | None = None
    """What the program that writes this format does with EXIF, if that is known."""
    point_names: tuple[str, ...] = ()
    frame: int | None = None
    """The frame, counted from 0, if `image` is a video."""


def corners(left: float, top: float, width: float, height: float) -> np.ndarray:
    """Return a box as an array (1, 4) of x0, y0, x1, y1."""
    return np.array([[left, top, left + width, top + height]], np.float32)
