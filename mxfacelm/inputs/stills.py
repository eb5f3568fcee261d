"""Photo files and PIL images to arrays, through Pillow."""

import os
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mxfacelm.common.limits import MAX_PHOTO_PIXELS, too_large
from mxfacelm.errors import Error

# A closed list, because some of Pillow's other formats hand the file to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000")
HEIF_FORMATS = ("AVIF", "HEIF")

# Pillow's own guard has no per-call setting, and would refuse a 200-megapixel phone photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS)


def read_file(path: str | os.PathLike[str]) -> np.ndarray:
    """The upright pixels of a photo file, whatever its name ends in."""
    try:
        with _open(path) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            return _pixels(image)
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data
        raise _explain(path, error) from error


def read_pil(image: object) -> np.ndarray:
    """The upright pixels of a PIL image, which is left as it is."""
    if not isinstance(image, Image.Image):
        raise Error(f"an image is a path, a PIL image or an array, not {type(image).__name__}")
    try:
        return _pixels(image)
    except Exception as error:  # PIL images are decoded on first use
        raise _explain(getattr(image, "filename", "") or "PIL image", error) from error


def count_pictures(path: Path) -> int:
    """0 if the file does not start like an image, 1 for a still, 2 for an animation."""
    try:
        with _open(path) as image:
            return 2 if image.format == "GIF" and getattr(image, "is_animated", False) else 1
    except UnidentifiedImageError:
        return 0
    except Exception as error:
        raise _explain(path, error) from error


def _open(path: str | os.PathLike[str]) -> Image.Image:
    try:
        return Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        import pillow_heif  # too slow to import for every JPEG

        pillow_heif.register_heif_opener()
        return Image.open(path, formats=HEIF_FORMATS)


def _pixels(image: Image.Image) -> np.ndarray:
    image.load()  # first, because a TIFF turns itself upright as it loads
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode in ("RGB", "L", "F") or image.mode.startswith("I;16"):
        return np.asarray(image)
    if image.mode == "I":  # how Pillow holds some 16-bit greys; its `convert` would clip them
        return np.asarray(image.convert("I;16"))
    return np.asarray(image.convert("RGBA" if image.mode == "P" else "RGB"))


def _explain(source: str | os.PathLike[str], error: Exception) -> Error:
    if isinstance(error, Image.DecompressionBombError):
        return too_large(source, MAX_PHOTO_PIXELS)
    if isinstance(error, UnidentifiedImageError):
        cause = "not an image" if Path(source).stat().st_size else "empty file"
    elif isinstance(error, MemoryError):
        cause = "not enough memory to decode it"
    else:
        cause = getattr(error, "strerror", None) or f"damaged image ({str(error).strip()})"
    return Error(f"{source}: {cause}")
