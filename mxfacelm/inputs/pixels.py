"""Turning arrays of any depth and channel layout into RGB bytes."""

import cv2
import numpy as np

from mxfacelm.errors import Error

OVERSHOOT = 0.2
"""How far floats may lie outside their range, as a share of it. Cubic resizing overshoots edges."""
MIN_MEAN_OF_BYTE_FLOATS = 2.0
"""Floats count as running from 0 to 255 only above this mean. HDR radiances stay below it."""
BACKGROUND = 255
"""The grey level that shows through transparent pixels: white, as on a page."""

_BYTE = np.dtype(np.uint8)


def to_rgb(array: np.ndarray, bgr: bool = False, peak: float = 0) -> np.ndarray:
    """Convert an array (H, W) or (H, W, 1 to 4) to RGB uint8 (H, W, 3) that OpenCV accepts.

    The last of 2 or 4 channels is alpha. `peak` is the largest sample of earlier frames from the
    same camera. An array that is already right is returned without a copy.
    """
    if array.dtype == _BYTE and array.shape[2:] == (3,) and not bgr:
        row, pixel, channel = array.strides
        if (pixel, channel) == (3, 1) and row >= 3 * array.shape[1] and array.size:
            return array
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or not array.size:
        raise Error(f"an image has shape (H, W) or (H, W, 1 to 4 channels), not {array.shape}")
    if array.dtype.kind not in "buif":
        raise Error(f"an image holds numbers, not {array.dtype}")
    array = np.atleast_3d(array)
    channels = array.shape[2]
    if channels < 3:
        rgb = cv2.cvtColor(_to_bytes(array[..., 0], peak), cv2.COLOR_GRAY2RGB)
    elif array.dtype == _BYTE and channels == 4:  # OpenCV drops alpha far faster than NumPy.
        rgb = cv2.cvtColor(_to_bytes(array), cv2.COLOR_BGRA2RGB if bgr else cv2.COLOR_RGBA2RGB)
    else:
        if array.strides[2] < 0 and channels == 3:  # It also undoes `bgr[..., ::-1]` faster.
            array, bgr = array[..., ::-1], not bgr
        rgb = _to_bytes(array[..., :3], peak)
        rgb = cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if bgr else rgb
    return _over_background(rgb, array[..., -1]) if channels in (2, 4) else rgb


class Levels:
    """Converts the decoded pictures of one file to RGB uint8 (H, W, 3).

    It remembers the largest sample so far, so that the bit depth of a video stays the same when
    the scene gets darker.
    """

    def __init__(self) -> None:
        self._peak = 0

    def to_rgb(self, samples: np.ndarray) -> np.ndarray:
        """Convert the next picture, (H, W) or (H, W, 1 to 4)."""
        has_alpha = samples.shape[2:] in ((2,), (4,))
        if has_alpha and not samples[..., -1].any():  # In a file, this channel is never padding.
            return np.full((*samples.shape[:2], 3), BACKGROUND, _BYTE)
        if samples.dtype.kind in "ui" and samples.itemsize > 1:
            self._peak = max(self._peak, int((samples[..., :-1] if has_alpha else samples).max()))
        return to_rgb(samples, peak=self._peak)


def _to_bytes(array: np.ndarray, peak: float = 0) -> np.ndarray:
    """Scale samples to contiguous uint8, or raise `Error` if their range is in doubt."""
    if array.dtype == _BYTE:
        return np.ascontiguousarray(array)
    low, high, kind = float(array.min()), float(array.max()), array.dtype.kind

    def within(white: float) -> bool:
        return low >= -OVERSHOOT * white and high <= (1 + OVERSHOOT) * white

    if kind in "bf" and within(1):
        array = np.rint(array * np.float32(255)).clip(0, 255)
    elif low >= 0 and high < 2**16 and (kind != "f" or (array == np.rint(array)).all()):
        # Cameras put 8 to 16 bits into 16, and only the largest sample tells how many.
        bits = max(int(max(high, peak)).bit_length(), 8)
        array = array.astype(np.uint16, copy=False) >> (bits - 8)
    elif kind == "f" and within(255) and array.mean(dtype=float) > MIN_MEAN_OF_BYTE_FLOATS:
        array = np.rint(array).clip(0, 255)
    else:
        raise Error(
            f"can't tell black and white in {array.dtype} values from {low:g} to {high:g}: "
            "scale them to floats from 0 to 1, or to uint8"
        )
    return np.ascontiguousarray(array, _BYTE)


def _over_background(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Blend RGB uint8 (H, W, 3) with the background, taking the largest `alpha` (H, W) as opaque.

    A channel that is the same everywhere hides nothing: screen grabbers pad pixels with zeros.
    """
    alpha = np.ascontiguousarray(alpha)
    opaque = float(alpha.max())
    if not float(alpha.min()) < opaque or opaque <= 0:
        return rgb
    opacity = cv2.convertScaleAbs(alpha.astype(np.float32).clip(0), alpha=255 / opaque)
    covered = cv2.multiply(BACKGROUND - rgb, cv2.merge([opacity] * 3), scale=1 / 255)
    return BACKGROUND - covered
