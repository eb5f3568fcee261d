"""Cameras' raw files, developed by LibRaw. Other libraries would read only their thumbnails."""

import re
from typing import BinaryIO

import numpy as np

from mxfacelm.common.limits import MAX_PHOTO_PIXELS, too_large
from mxfacelm.errors import Error

ENDINGS = re.compile(
    r"\.(dng|cr[23w]|nef|nrw|arw|sr[2fw]|raf|orf|rw[2l]|pef|3fr|iiq|erf|[dk][cd][rc]|mrw|x3f)$",
    re.IGNORECASE,
)
SIGNATURE = re.compile(rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD|IIR[OS]|MMOR|IIU\0", re.DOTALL)
"""How the files of Canon, Fujifilm, Olympus and Panasonic begin. Most others are TIFF files."""


def develop(file: BinaryIO, name: str) -> np.ndarray:
    """Return the upright sRGB picture, uint8 (H, W, 3), with the camera's white balance."""
    import rawpy

    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            if raw.sizes.raw_width * raw.sizes.raw_height > MAX_PHOTO_PIXELS:
                raise too_large(name, MAX_PHOTO_PIXELS)
            return raw.postprocess(use_camera_wb=True)
    except rawpy.LibRawError as error:
        raise Error(
            f"{name}: a camera raw file that is damaged, or of a kind that LibRaw can't develop; "
            "export it as JPEG or TIFF"
        ) from error
