"""One moment of a video, or a photo."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture, resized

_NO_FACES = Faces.empty()


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture, its place in its source, and its faces."""

    index: int
    """The frame's number in the whole source, from 0. Skipped and dropped frames count too."""
    time: float
    """Seconds on a player's clock. Each frame's time is later than that of the one before."""
    picture: Picture
    faces: Faces = _NO_FACES

    @cached_property
    def image(self) -> np.ndarray:
        """The whole picture, RGB uint8 (H, W, 3), converted on first use."""
        return resized(self.picture, 1)
