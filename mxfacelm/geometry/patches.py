"""Which patch each of the cascade's 23 networks sees (Cai et al., Table 1; sizes from Sun et al.).

Lengths are in widths of the face box. Points are 0 to 4: LE, RE, N, LM, RM.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi


@dataclass(frozen=True)
class Patch:
    """A square that is cut to `size` pixels, of which the network reads the top `rows`."""

    points: tuple[int, ...]
    side: float
    size: int = 15
    rows: int = 15
    hidden: int = 60
    """The width of the network's dense layer."""
    down: float = 0.0
    """How far the square's centre lies below the face box's, or in later levels its point."""


LEVELS = (
    (
        Patch((0, 1, 2, 3, 4), 1.1, 39, 39, 120),  # F1 sees the whole face.
        Patch((0, 1, 2), 1.1, 39, 31, 100, down=0.01),  # EN1 sees the eyes and the nose.
        Patch((2, 3, 4), 1.1, 39, 31, 100, down=0.23),  # NM1 sees the nose and the mouth.
    ),
    tuple(Patch((point,), side) for point in range(5) for side in (0.32, 0.36)),
    tuple(Patch((point,), side) for point in range(5) for side in (0.22, 0.24)),
)
TRAINING_SHIFTS = (0.0, 0.05, 0.02)
"""How far each level's patches are shifted at random in training."""


def patch_rois(level: int, face: Roi, points: np.ndarray) -> list[Roi]:
    """Return the ROIs of a level's patches.

    The first level's lie on the `face` box, and the others' on the previous `points` (5, 2).
    """
    rois = []
    for patch in LEVELS[level]:
        x, y = points[patch.points[0], :2].tolist() if level else face[:2]
        rois.append(Roi(x, y, patch.side * face.side, face.angle).lowered(patch.down * face.side))
    return rois


def cut_patches(grey: np.ndarray, level: int, rois: Sequence[Roi]) -> np.ndarray:
    """Return a level's input (size, size, networks), cut from a grey picture."""
    return np.stack([crop(grey, roi, LEVELS[level][0].size) for roi in rois], -1)
