"""The one reader for photos, which gives an RGB array for any way of passing one."""

import os
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from mxfacelm.inputs.pixels import to_rgb

if TYPE_CHECKING:
    from PIL.Image import Image

    from mxfacelm.inputs.jpeg import LargeJpeg

type ImageSource = str | os.PathLike[str] | bytes | BinaryIO | np.ndarray | Image | LargeJpeg


def read_image(source: ImageSource, bgr: bool = False) -> np.ndarray:
    """Return the image as it is displayed: RGB uint8 (H, W, 3), in a layout that OpenCV accepts.

    `source` is a path, the bytes of an image file, a binary file object, a PIL image or an array.
    A file object is read from its current position and left open. Of a file with several pages,
    this gives the first. `bgr` says that an array is in OpenCV's channel order; files and PIL
    images know their own. An array that is already right is returned without a copy.
    """
    photo = open_photo(source, bgr)
    return photo if isinstance(photo, np.ndarray) else photo.image


def open_photo(source: ImageSource, bgr: bool = False) -> np.ndarray | LargeJpeg:
    """Return what `read_image` does, except that a large JPEG is not yet decoded."""
    if isinstance(source, np.ndarray):
        return to_rgb(source, bgr)

    from mxfacelm.inputs import jpeg, stills  # Callers with arrays need not wait for Pillow.

    if isinstance(source, jpeg.LargeJpeg):
        return source
    if isinstance(source, stills.Image.Image):
        return stills.read_pil(source)
    with stills.PictureFile(source) as file:
        return jpeg.read_lazily(file)
