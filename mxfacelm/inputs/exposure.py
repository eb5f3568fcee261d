"""Brightening very dark photos for the networks, which were trained on ordinary exposures.

The readers don't apply this, because overlays, crops and training data show a photo as it is.
"""

from collections.abc import Iterator

import cv2
import numpy as np

SHADOW_PERCENTILE = 90
"""The share of a photo, in percent, that must be dark. The rest may be lamps, windows or text."""
MAX_SHADOW_LEVEL = 48
"""The grey level under which that share counts as dark."""
LIFTED_LEVEL = 160
"""The grey level to which it is raised, about that of an ordinary photo."""
GRID = 64
"""The darkness is judged from about this many samples along each side."""


def gains(image: np.ndarray) -> Iterator[float]:
    """Yield the gains at which to search an RGB uint8 photo (H, W, 3), until one gives a face.

    The first is 1, unless the photo's brightest sample is under 128. Then the photo is doubled
    until it is not, just as a 16-bit file of the same scene would be. The second comes only for
    a photo that is dark apart from a few highlights, and sacrifices those.
    """
    height, width = image.shape[:2]
    grid = image[:: height // GRID + 1, :: width // GRID + 1]
    gain = 1
    if image[height // 2].max() < 128 and grid.max() < 128 and 0 < (peak := image.max()) < 128:
        gain = 2 ** (8 - int(peak).bit_length())
    yield gain
    level = float(np.percentile(grid, SHADOW_PERCENTILE))
    if 0 < gain * level < MAX_SHADOW_LEVEL:
        yield LIFTED_LEVEL / level


def brightened(image: np.ndarray, gain: float) -> np.ndarray:
    """Return a uint8 image multiplied by the gain. A gain of 1 returns the image itself."""
    return image if gain == 1 else cv2.convertScaleAbs(image, alpha=gain)
