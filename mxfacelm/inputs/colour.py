"""Converting HDR video, and photos with an unusual colour profile, to ordinary sRGB."""

import io
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

PQ, HLG = 16, 18
"""The codes of the two HDR transfer functions in ITU-T H.273."""
REFERENCE_WHITE = 203
"""The brightness of white paper in HDR video, in cd/m² (ITU-R BT.2408)."""
KNEE = 0.6
"""The share of reference white above which highlights are compressed."""
MAX_PROFILE_SHIFT = 16
"""Grey levels by which a profile may change skin and greys, and yet be taken for sRGB.

Display P3 and Adobe RGB stay under this. Converting them would take longer than decoding.
"""

_BT2020_TO_BT709 = np.array(
    [[1.66, -0.587, -0.073], [-0.125, 1.133, -0.008], [-0.018, -0.1, 1.118]]
)
_GREYS_AND_SKIN = [(40, 40, 40), (128, 128, 128), (200, 200, 200), (220, 180, 155), (120, 85, 65)]


def tone_mapped(image: np.ndarray, transfer: int) -> np.ndarray:
    """Convert RGB uint8 (H, W, 3) in BT.2020 with the transfer function PQ or HLG to sRGB."""
    # The matrix belongs in linear light. On encoded values it is far faster, and right near grey.
    return cv2.transform(cv2.LUT(image, _tone_curve(transfer)), _BT2020_TO_BT709)


def with_profile_applied(image: np.ndarray, profile: object) -> np.ndarray:
    """Convert RGB uint8 (H, W, 3) to sRGB if `profile` is an ICC profile that is far from it."""
    transform = _transform(profile) if isinstance(profile, bytes) and profile else None
    return image if transform is None else _transformed(image, transform)


@cache
def _tone_curve(transfer: int) -> np.ndarray:
    """Return the sRGB level for each of 256 HDR levels. The constants are ITU-R BT.2100's."""
    level = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = level ** (1 / 78.84375)
        linear = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
        candelas = 10_000 * linear ** (1 / 0.1593017578125)
    else:
        upper = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        candelas = 1000 * np.where(level <= 0.5, level**2 / 3, upper) ** 1.2
    light = candelas / REFERENCE_WHITE
    light = np.where(light < KNEE, light, KNEE + (1 - KNEE) * np.tanh((light - KNEE) / (1 - KNEE)))
    return np.rint(255 * light ** (1 / 2.2)).astype(np.uint8)


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCmsTransform | None:
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), "RGB", "RGB"
        )
    except ImageCms.PyCMSError:  # The profile is broken, or is one for grey or CMYK.
        return None
    probe = np.array([_GREYS_AND_SKIN], np.uint8)
    shift = cv2.absdiff(probe, _transformed(probe, transform)).max()
    return transform if shift > MAX_PROFILE_SHIFT else None


def _transformed(image: np.ndarray, transform: ImageCmsTransform) -> np.ndarray:
    from PIL import Image

    return np.asarray(transform.apply(Image.fromarray(image)))
