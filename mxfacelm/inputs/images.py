"""The one reader for photos, which gives an RGB array for any way of passing one."""

import os
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from mxfacelm.inputs.pixels import to_rgb

if TYPE_CHECKING:
    from PIL.Image import Image

type ImageSource = str | os.PathLike[str] | bytes | BinaryIO | np.ndarray | Image


def read_image(source: ImageSource, bgr: bool = False) -> np.ndarray:
    """Return the image as it is displayed: RGB uint8 (H, W, 3), in a layout that OpenCV accepts.

    `source` is a path, the bytes of an image file, a binary file object, a PIL image or an array.
    A file object is read from its current position and left open. Of a file with several pages,
    this gives the first. `bgr` says that an array is in OpenCV's channel order; files and PIL
    images know their own. An array that is already right is returned without a copy.
    """
    if isinstance(source, np.ndarray):
        return to_rgb(source, bgr)

    from mxfacelm.inputs import stills  # Callers with arrays need not wait for Pillow's import.

    if isinstance(source, stills.Image.Image):
        return stills.read_pil(source)
    with stills.PictureFile(source) as file:
        return file.read(0)
