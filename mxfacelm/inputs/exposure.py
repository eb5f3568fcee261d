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


def exposures(image: np.ndarray) -> Iterator[np.ndarray]:
    """Yield versions of an RGB uint8 photo (H, W, 3), to be searched until one gives a face.

    The first is the photo itself, unless its brightest sample is under 128. Then it is doubled
    until it is not, just as a 16-bit file of the same scene would be. The second comes only for
    a photo that is dark apart from a few highlights, and sacrifices those.
    """
    height, width = image.shape[:2]
    grid = image[:: height // GRID + 1, :: width // GRID + 1]
    if image[height // 2].max() < 128 and grid.max() < 128 and 0 < (peak := image.max()) < 128:
        shift = 8 - int(peak).bit_length()
        image, grid = image << shift, grid << shift
    yield image
    level = float(np.percentile(grid, SHADOW_PERCENTILE))
    if 0 < level < MAX_SHADOW_LEVEL:
        yield cv2.convertScaleAbs(image, alpha=LIFTED_LEVEL / level)
