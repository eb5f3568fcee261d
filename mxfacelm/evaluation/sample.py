"""The one sample type that every data set is converted to."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from mxfacelm.errors import Error


@dataclass(frozen=True, eq=False)
class Sample:
    """One labelled picture. Coordinates are 0-based pixels, as in `Faces`."""

    name: str
    image: bytes
    """The encoded file."""
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))
    """(K, 3) points of one face, with z NaN where it is not labelled; K is 0 without points."""
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    """(M, 4) face boxes x0, y0, x1, y1, as the data set draws them."""
    pose: np.ndarray = field(default_factory=lambda: np.full(3, np.nan, np.float32))
    """Yaw, pitch and roll in degrees, where the data set has them."""
    group: str = ""
    """Samples of one group, such as renders of one face, stay on one side of a validation split."""

    def decode(self) -> np.ndarray:
        """The picture, as RGB uint8."""
        image = cv2.imdecode(np.frombuffer(self.image or b"\0", np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            raise Error(f"{self.name}: damaged image")
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
