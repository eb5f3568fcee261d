"""The one reader for images: a path, a PIL image or an array in, an RGB array out."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mxfacelm.errors import Error

if TYPE_CHECKING:
    from PIL.Image import Image

type ImageSource = "str | os.PathLike[str] | np.ndarray | Image"

_BYTE = np.dtype(np.uint8)


def read_image(source: ImageSource, bgr: bool = False) -> np.ndarray:
    """The image as displayed: RGB uint8 (H, W, 3), in a layout that OpenCV accepts.

    `bgr` says that an array is in OpenCV's channel order; files and PIL images know their own.
    Alpha is ignored. An array that is already right is returned as it is, not copied.
    """
    if isinstance(source, np.ndarray):
        if source.dtype == _BYTE and source.shape[2:] == (3,) and not bgr:
            row, pixel, channel = source.strides
            if (pixel, channel) == (3, 1) and row >= 3 * source.shape[1] and source.size:
                return source
        return _to_rgb(source, bgr)

    from mxfacelm.inputs import stills

    if isinstance(source, str | os.PathLike):
        pixels = stills.read_file(source)
        try:
            return read_image(pixels)
        except Error as error:
            raise Error(f"{source}: {error}") from error
    return read_image(stills.read_pil(source))


def _to_rgb(array: np.ndarray, bgr: bool) -> np.ndarray:
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or not array.size:
        raise Error(f"an image has shape (H, W) or (H, W, 1 to 4 channels), not {array.shape}")
    array = np.atleast_3d(array)
    if array.shape[2] < 3:
        return cv2.cvtColor(_to_bytes(array[..., 0]), cv2.COLOR_GRAY2RGB)
    if array.dtype == _BYTE and array.shape[2] == 4:  # OpenCV drops alpha far faster than NumPy
        return cv2.cvtColor(_to_bytes(array), cv2.COLOR_BGRA2RGB if bgr else cv2.COLOR_RGBA2RGB)
    if array.strides[2] < 0 and array.shape[2] == 3:  # and so it reverses `bgr[..., ::-1]`
        array, bgr = array[..., ::-1], not bgr
    colour = _to_bytes(array[..., :3])
    return cv2.cvtColor(colour, cv2.COLOR_BGR2RGB) if bgr else colour


def _to_bytes(array: np.ndarray) -> np.ndarray:
    """Contiguous uint8 from values whose white point is beyond doubt."""
    if array.dtype != _BYTE:
        kind = array.dtype.kind
        if kind not in "buif":
            raise Error(f"an image holds numbers, not {array.dtype}")
        low, high = array.min(), array.max()
        if kind in "bf" and low >= 0 and high <= 1:
            array = np.rint(array * np.float32(255))
        elif kind == "u" and array.itemsize == 2 and high > 255:
            array = array >> 8
        elif not (low >= 0 and high <= 255 and (array == np.rint(array)).all()):
            raise Error(
                f"can't tell black and white in {array.dtype} values from {low:g} to {high:g}: "
                "scale them to floats from 0 to 1, or to uint8"
            )
    return np.ascontiguousarray(array, _BYTE)
