"""Decoding image files, with one picture or several, and PIL images."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, BinaryIO, Self

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from mxfacelm.common.limits import MAX_PHOTO_PIXELS, too_large
from mxfacelm.errors import Error
from mxfacelm.inputs import opencv, raw, tiff
from mxfacelm.inputs.colour import with_profile_applied
from mxfacelm.inputs.orientation import Orientation
from mxfacelm.inputs.pixels import Levels

# The list is closed because some of Pillow's other formats hand the file to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000")
HEIF_FORMATS = ("AVIF", "HEIF")
STRIP_ROWS = 64
"""How many rows at a time are copied out of Pillow."""

# Pillow's own guard has no per-call setting, and would refuse a 200-megapixel phone photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS)


class NotAnImage(Error):
    """The file does not begin like any of the image formats that we read."""


class PictureFile:
    """A context manager for an open image file, whose format is told by its content.

    `source` is a path, the file's bytes or a binary file object. Every fault raises `Error`.
    Files that share one `levels` are given the same bit depth, as the frames of a video should be.
    `name` is what messages call the file, if not its own name.
    """

    def __init__(self, source: object, levels: Levels | None = None, name: str = "") -> None:
        self.name = name or _name_of(source)
        self._levels = levels or Levels()
        self._directories: list[tiff.Directory] = []
        self.is_whole = True
        """False if the file's list of pages breaks off."""
        with ExitStack() as stack, _explained(self.name):
            self._file = stack.enter_context(_seekable(source))
            self.format = self._identify()
            """Pillow's name for the format, or "RAW"."""
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file, unless the caller opened it."""
        self._stack.close()

    @cached_property
    def count(self) -> int:
        """The number of pages or frames. The previews and depth maps in a JPEG don't count."""
        if self.format == "TIFF":
            return len(self._tiff_pages)
        if self.format in ("RAW", "MPO"):
            return 1
        with _explained(self.name):
            return getattr(self._image, "n_frames", 1)

    @property
    def is_animation(self) -> bool:
        """True if each picture has a duration, and may be drawn over the one before."""
        return self.format in ("GIF", "PNG", "WEBP", "AVIF") and self.count > 1

    @property
    def duration(self) -> float:
        """The seconds for which an animation shows the picture that was read last."""
        return self._image.info.get("duration", 0) / 1000

    @property
    def is_jpeg(self) -> bool:
        """True for a JPEG, with or without previews and depth maps."""
        return self.format in ("JPEG", "MPO")

    @property
    def stored_size(self) -> tuple[int, int]:
        """A JPEG's width and height, before `orientation` is applied."""
        with _explained(self.name):
            _check_size(*self._image.size)
        return self._image.size

    @property
    def orientation(self) -> Orientation:
        """How a JPEG is turned for display."""
        return _orientation(self._image)

    def content(self) -> bytes:
        """Return the whole file."""
        with _explained(self.name):
            self._file.seek(0)
            return self._file.read()

    def read_reduced(self, factor: int) -> np.ndarray | None:
        """Return a JPEG as `read` does, but 2, 4 or 8 times smaller. It can then not be read whole.

        The result is None for a lossless JPEG, and for a damaged one, which `read` should judge.
        """
        width, height = self._image.size
        if self._image.draft(None, (width // factor, height // factor)) is None:
            return None
        with _explained(self.name):
            try:
                self._image.load()
            except OSError:
                return None
        return self.read(0)

    def read(self, page: int) -> np.ndarray:
        """Return a page or frame, counted from 0, as upright RGB uint8 (H, W, 3)."""
        with _explained(self.name):
            if self.format == "RAW":
                return self._levels.to_rgb(raw.develop(self._file, self.name))
            if self.format == "TIFF":
                samples = self._tiff_samples(number := self._tiff_pages[page])
                profile = self._directories[number].get(Tag.InterColorProfile)
            else:
                samples, profile = self._samples(page), self._image.info.get("icc_profile")
            return with_profile_applied(self._levels.to_rgb(samples), profile)

    def _identify(self) -> str:
        start = self._file.read(16)
        if not start:
            raise NotAnImage(f"{self.name}: empty file")
        if raw.SIGNATURE.match(start):
            return "RAW"
        named_raw = raw.ENDINGS.search(self.name)
        if start.startswith(tiff.SIGNATURES):
            if named_raw:
                return "RAW"
            self._directories, self.is_whole = tiff.directories(self._file)
            if not self._directories:
                raise ValueError("its list of pages is missing")
            return "RAW" if tiff.is_raw(self._directories[0]) else "TIFF"
        try:
            return str(self._image.format)
        except UnidentifiedImageError:
            if named_raw:
                return "RAW"
            raise NotAnImage(f"{self.name}: not an image") from None

    @cached_property
    def _image(self) -> Image.Image:
        try:
            return Image.open(self._file, formats=FORMATS)
        except UnidentifiedImageError:
            import pillow_heif  # It is too slow to import for every JPEG.

            pillow_heif.register_heif_opener()
            return Image.open(self._file, formats=HEIF_FORMATS)

    @cached_property
    def _tiff_pages(self) -> list[int]:
        return [i for i, tags in enumerate(self._directories) if tiff.is_page(tags)] or [0]

    def _tiff_samples(self, number: int) -> np.ndarray:
        """Both Pillow and OpenCV turn a TIFF upright as they decode it."""
        tags = self._directories[number]
        _check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
        if tiff.is_deep(tags):
            return opencv.decode_deep(self._file, number)
        self._image.seek(number)
        return _pillow_samples(self._image)

    def _samples(self, page: int) -> np.ndarray:
        image = self._image
        if page or (self.format == "HEIF" and self.count > 1):  # HEIF opens at its primary picture.
            image.seek(page)
        _check_size(*image.size)
        if self._has_deep_colour():
            samples = opencv.decode_deep(self._file)
        else:
            try:
                samples = _pillow_samples(image)
            except OSError:
                whole = _without_end_marker(self.content()) if self.is_jpeg else None
                if whole is None:
                    raise
                samples = whole
        return _orientation(image).apply(samples)

    def _has_deep_colour(self) -> bool:
        """Tell whether the file has colour or alpha samples of more than 8 bits."""
        if self._image.mode not in ("RGB", "RGBA"):
            return False
        if self.format == "JPEG2000":  # The depth less one lies 42 bytes into the code stream.
            self._file.seek(0)
            return self._file.read(2**16).partition(b"\xff\x4f\xff\x51")[2][38:39] > b"\x07"
        tiles: Any = getattr(self._image, "tile", None)
        if self.format == "PNG":
            return bool(tiles) and ";16" in tiles[0].args and self.count == 1
        return self.format == "PPM" and tiles[0].codec_name != "raw" and tiles[0].args[-1] > 255


def read_pil(image: Image.Image) -> np.ndarray:
    """Return a PIL image as upright RGB uint8 (H, W, 3), and leave the image as it is."""
    with _explained(getattr(image, "filename", "") or "PIL image"):  # It is decoded on first use.
        samples = _pillow_samples(image)
        rgb = Levels().to_rgb(_orientation(image).apply(samples))
        return with_profile_applied(rgb, image.info.get("icc_profile"))


def _name_of(source: object) -> str:
    """Return what messages call the source, or raise `Error` if it can't hold an image file."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return "image bytes"
    if isinstance(source, io.TextIOBase):
        raise Error('an image file must be opened in binary mode, "rb"')
    if hasattr(source, "read"):
        return name if isinstance(name := getattr(source, "name", None), str) else "image file"
    raise Error(
        "an image is a path, encoded bytes, a binary file, a PIL image or an array, "
        f"not {type(source).__name__}"
    )


def _seekable(source: Any) -> BinaryIO:
    """Open the source as a file of our own, which begins at position 0 and can seek."""
    if isinstance(source, str | os.PathLike):
        file = open(source, "rb")  # noqa: PTH123, SIM115 (the caller closes it)
        if file.seekable():
            return file
        with file:  # It is a pipe.
            return io.BytesIO(file.read())
    if not hasattr(source, "read"):
        return io.BytesIO(source)
    content = source.read()
    if not content and isinstance(source, io.IOBase) and source.seekable() and source.tell():
        raise Error("this open file is at its end: call its `seek(0)` first")
    return io.BytesIO(content)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS:
        raise Image.DecompressionBombError


def _pillow_samples(image: Image.Image) -> np.ndarray:
    """Decode a PIL image to grey (H, W), RGB (H, W, 3) or RGBA (H, W, 4), at its own depth."""
    image.load()
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        samples = np.asarray(image)
        return samples.astype(samples.dtype.newbyteorder("="), copy=False)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    # Given the whole image, `np.asarray` would hold two more copies of it at once.
    samples = np.empty((image.height, image.width, len(mode)), np.uint8)
    for top in range(0, image.height, STRIP_ROWS):
        strip = image.crop((0, top, image.width, min(top + STRIP_ROWS, image.height)))
        samples[top : top + STRIP_ROWS] = np.atleast_3d(np.asarray(strip))
    return samples[..., 0] if mode == "L" else samples


def _orientation(image: Image.Image) -> Orientation:
    """Read only the orientation tag, so that faults elsewhere in the EXIF block don't matter."""
    try:
        return Orientation.of_exif(image.getexif().get(Tag.Orientation))
    except Exception:  # Pillow raises many kinds on a block that it can't parse.
        return Orientation()


def _without_end_marker(content: bytes) -> np.ndarray | None:
    """Decode a JPEG that lacks its end marker, or return None if pixels are missing too.

    Given the marker, libjpeg silently makes up whatever is missing. So we decode twice, the second
    time with filler before the marker: the filler changes the picture only if it was incomplete.
    """
    data, end = content.removesuffix(b"\xff"), b"\xff\xd9"
    restarts = [bytes([0xFF, 0xD0 + number]) for number in range(8)]
    filler = (b"\x5a\xa5\x33" * 20).join([b"", *restarts, b""])
    plain, filled = (
        _pillow_samples(Image.open(io.BytesIO(data + tail), formats=["JPEG"]))
        for tail in (end, filler + end)
    )
    return plain if np.array_equal(plain, filled) else None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into an `Error` that names the file and the cause."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise too_large(name, MAX_PHOTO_PIXELS) from error
    except MemoryError as error:
        raise Error(f"{name}: not enough memory to decode it") from error
    except Error as error:
        if str(error).startswith(f"{name}: "):
            raise
        raise Error(f"{name}: {error}") from error
    except UnidentifiedImageError as error:
        raise Error(f"{name}: damaged image, or one whose kind of samples is not read") from error
    except Exception as error:  # Decoders raise many kinds on damaged data.
        detail = " ".join(str(error).split())
        cause = getattr(error, "strerror", None) or f"damaged image ({detail})"
        raise Error(f"{name}: {cause}") from error
