"""Large JPEGs, which libjpeg can decode at a fraction of their size in less time."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mxfacelm.geometry.pictures import region
from mxfacelm.inputs.stills import PictureFile

REDUCTIONS = (8, 4, 2)
"""The factors by which libjpeg can shrink a picture as it decodes."""
MIN_REDUCED_PIXELS = 2_000_000
"""No picture is reduced to fewer pixels than this, since little time would be saved."""


class Reduced(NamedTuple):
    """A photo that is `factor` times smaller than the whole one."""

    image: np.ndarray
    """RGB uint8 (H, W, 3), as displayed."""
    factor: int
    origin: np.ndarray
    """x and y, in the whole photo, of the centre of the first pixel."""


class LargeJpeg:
    """A `geometry.pictures.LazyPicture` that is decoded whole only when its pixels are needed."""

    def __init__(self, file: PictureFile) -> None:
        self._name, self._content, self._orientation = file.name, file.content(), file.orientation
        width, height = file.stored_size
        self.shape = (width, height, 3) if self._orientation.transpose else (height, width, 3)

    @cached_property
    def image(self) -> np.ndarray:
        """The whole photo as it is displayed, in RGB uint8 (H, W, 3)."""
        with PictureFile(self._content, name=self._name) as file:
            return file.read(0)

    def region(self, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
        """Return the pixels [y0:y1, x0:x1] of `box`, as RGB uint8 of `size` (width, height)."""
        return region(self.image, box, size)

    def reduced(self, at_most: float) -> Reduced | None:
        """Decode the photo up to `at_most` times smaller, or return None if that can't be done."""
        height, width = self.shape[:2]
        at_most = min(at_most, (width * height / MIN_REDUCED_PIXELS) ** 0.5)
        factor = next((each for each in REDUCTIONS if each <= at_most), None)
        if factor is None:
            return None
        with PictureFile(self._content, name=self._name) as file:
            image = file.read_reduced(factor)
        if image is None:
            return None
        # libjpeg rounds the size up, and mirroring brings that excess to the front.
        _, *flips = self._orientation
        excess = np.array([-width % factor, -height % factor]) * flips
        return Reduced(image, factor, (factor - 1) / 2 - excess)


def read_lazily(file: PictureFile) -> np.ndarray | LargeJpeg:
    """Return the file's first picture. If that is a JPEG worth reducing, it is not yet decoded."""
    if file.is_jpeg:
        width, height = file.stored_size
        if width * height >= MIN_REDUCED_PIXELS * min(REDUCTIONS) ** 2:
            return LargeJpeg(file)
    return file.read(0)
