"""The one sample type that every data set is converted to."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from mxfacelm.errors import Error

MAX_OVERHANG = 1.0
"""How far a label may lie outside its picture, as a multiple of the picture's longer side.

A face that the frame cuts off has points outside the picture, but not as far away as this.
"""


def _empty(*shape: int) -> np.ndarray:
    return field(default_factory=lambda: np.empty(shape, np.float32))


@dataclass(frozen=True, eq=False)
class Sample:
    """One labelled picture. Coordinates are 0-based pixels of the upright picture, as in `Faces`.

    K is the number of points of the picture's one labelled face, and is 0 if it has only boxes.
    Whatever a data set does not label is NaN. Labels that are left out become NaN of the full
    shape, so `points`, `points_2d` and `visible` always have K rows.
    """

    name: str
    image: bytes
    """The bytes of the image file."""
    points: np.ndarray = _empty(0, 3)
    """The 3-D points (K, 3). Only z is NaN where a data set gives their x and y alone."""
    boxes: np.ndarray = _empty(0, 4)
    """The face boxes (M, 4) as x0, y0, x1, y1, as the data set draws them."""
    pose: np.ndarray = _empty(0)
    """Yaw, pitch and roll (3,) in degrees."""
    group: str = ""
    """Samples of one group, such as renders of one face, stay on one side of a validation split."""
    points_2d: np.ndarray = _empty(0, 2)
    """The 2-D points (K, 2), whose jaw line follows the visible outline of the face."""
    pupils: np.ndarray = _empty(0, 2)
    """The centres of the irises (2, 2), the eye of points 36 to 41 first."""
    visible: np.ndarray = _empty(0)
    """For each point (K,), 1 if it can be seen and 0 if it is covered or hidden by the head."""

    def __post_init__(self) -> None:
        count = len(self.points) or len(self.points_2d)
        shapes = {"points": (count, 3), "points_2d": (count, 2), "visible": (count,)}
        for name, shape in (shapes | {"pose": (3,), "pupils": (2, 2)}).items():
            labels = np.asarray(getattr(self, name))
            if labels.shape != shape:
                if not np.isnan(labels).all():
                    raise Error(f"{self.name}: `{name}` has shape {labels.shape}, not {shape}")
                labels = np.full(shape, np.nan, np.float32)
            object.__setattr__(self, name, labels)

    @property
    def xy(self) -> np.ndarray:
        """The x and y (K, 2) of the 3-D points, or the 2-D points if there are no 3-D ones."""
        return self.points_2d if np.isnan(self.points).all() else self.points[:, :2]

    def require_labels_near(self, width: int, height: int, where: Path | str) -> None:
        """Raise an `Error` about `where` if a label is infinite or far outside such a picture."""
        places = self.points[:, :2], self.points_2d, self.pupils, self.boxes.reshape(-1, 2)
        xy = np.concatenate(places)
        if np.isinf(np.concatenate([xy, self.points, self.pose], axis=None)).any():
            raise Error(f"{where}: a label is not finite")
        margin = MAX_OVERHANG * max(height, width)
        far = (xy < -margin) | (xy > (width + margin, height + margin))
        if far.any():
            x, y = xy[far.any(1)][0]
            label = f"the label ({x:g}, {y:g})"
            raise Error(f"{where}: {label} is far outside the {width}×{height} image")

    def decode(self) -> np.ndarray:
        """Return the picture (H, W, 3) as RGB uint8, turned upright as its EXIF block says."""
        image = cv2.imdecode(np.frombuffer(self.image or b"\0", np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            raise Error(f"{self.name}: damaged image")
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
