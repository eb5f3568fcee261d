"""The structure of TIFF files, including those whose samples Pillow can't read."""

from typing import BinaryIO

import numpy as np
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
"""How TIFF and BigTIFF files begin, in both byte orders."""

_REDUCED_OR_MASK = 0b101  # These bits of NewSubfileType mark a thumbnail and a transparency mask.


def directories(file: BinaryIO) -> tuple[list[Directory], bool]:
    """Return the tags of each picture in the file, and whether their list is complete."""
    file.seek(0)
    header = file.read(16)
    header = header if b"+" in header[2:4] else header[:8]
    found: dict[int, Directory] = {}
    offset = Directory(header).next
    while offset and offset not in found:
        directory = Directory(header)
        file.seek(offset)
        directory.load(file)
        if Tag.ImageWidth not in directory:
            return list(found.values()), False
        found[offset], offset = directory, directory.next
    return list(found.values()), True


def is_page(directory: Directory) -> bool:
    """Return False for a thumbnail, a level of a pyramid or a mask."""
    return not directory.get(Tag.NewSubfileType, 0) & _REDUCED_OR_MASK


def is_raw(first: Directory) -> bool:
    """Tell from a file's first directory whether it holds a camera's sensor data."""
    from_camera = Tag.Make in first and Tag.SubIFDs in first
    return Tag.DNGVersion in first or (from_camera and not is_page(first))


def is_deep(directory: Directory) -> bool:
    """Return True if Pillow would lose bits of the page's samples, or can't read them."""
    bits = int(np.max(directory.get(Tag.BitsPerSample, 1)))
    is_cmyk = directory.get(Tag.PhotometricInterpretation) == 5  # Only Pillow converts its inks.
    if directory.get(Tag.SamplesPerPixel, 1) > 1:
        return bits > 8 and not is_cmyk
    return bits in (10, 12, 14, 64)
