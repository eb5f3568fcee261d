"""Decoded video frames as pictures that become RGB only where they are sampled."""

from functools import cache, cached_property

import cv2
import numpy as np
from av import FFmpegError, VideoFrame

from mxfacelm.errors import Error
from mxfacelm.geometry.pictures import Picture, shrink
from mxfacelm.inputs.colour import HLG, PQ, tone_mapped
from mxfacelm.inputs.orientation import Orientation
from mxfacelm.inputs.pixels import Levels

# For each format's name, this holds the bits in a sample, and
# log2 of the chroma planes' subsampling in x and y.
_PLANAR = {
    f"{family}{sampling}p{depth}": (bits, *shifts)
    for family in ("yuv", "yuvj")
    for sampling, shifts in {"420": (1, 1), "422": (1, 0), "444": (0, 0)}.items()
    for depth, bits in {"": 8, "10le": 10, "12le": 12}.items()
}
# ITU-T H.273's matrix codes: the shares of red and blue in luma. Untagged video is BT.601.
_BT601, _BT2020 = (0.299, 0.114), (0.2627, 0.0593)
_LUMA = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: _BT2020, 10: _BT2020}
_BT709, _UNSPECIFIED, _YCGCO = 1, 2, 8
_ORDINARY_MATRICES = (_BT709, _UNSPECIFIED, 5, 6)  # The last two are BT.601.
_SWSCALE_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_FULL_RANGE = 2


class Converter:
    """Turns the frames of one stream into pictures as displayed: upright, with square pixels."""

    def __init__(self, name: str, pixel_aspect: float) -> None:
        self._name = name
        # A ratio close to 1 is an encoder's rounding, and an extreme one is a mistake.
        is_real = abs(pixel_aspect - 1) >= 0.01 and 0.25 <= pixel_aspect <= 4
        self._pixel_aspect = pixel_aspect if is_real else 1.0
        self._orientation: Orientation | None = None
        self._levels = Levels()

    def note_orientation(self, frame: VideoFrame) -> None:
        """Take the orientation from the first decoded frame, which may be the only one with it."""
        if self._orientation is None:
            matrix = frame.side_data.get("DISPLAYMATRIX")
            self._orientation = (
                Orientation() if matrix is None else Orientation.of_display_matrix(bytes(matrix))
            )

    def __call__(self, frame: VideoFrame) -> Picture:
        """Return the frame's picture. Ordinary YUV is converted only where it is sampled."""
        orientation = self._orientation or Orientation()
        width = max(round(frame.width * self._pixel_aspect), 1)
        if frame.format.name in _PLANAR:
            if width == frame.width:
                return YuvPicture(frame, orientation)
            size = frame.width, frame.height
            image = YuvPicture(frame, Orientation()).region((0, 0, *size), size)
        else:
            transfer = frame.color_trc
            image = _in_srgb(self._levels.to_rgb(self._samples(frame)), transfer)
        if width != frame.width:
            image = cv2.resize(image, (width, frame.height), interpolation=cv2.INTER_CUBIC)
        return orientation.apply(image)

    def _samples(self, frame: VideoFrame) -> np.ndarray:
        """Convert with swscale to grey, RGB or RGBA, keeping alpha and all of 16 bits."""
        stored = frame.format
        has_alpha = stored.has_palette or any(part.is_alpha for part in stored.components)
        if stored.name.startswith("gray16"):
            target = "gray16le"
        elif stored.name.startswith(("rgb48", "bgr48", "gbrp16")):
            target = "rgb48le"
        else:
            target = "rgba" if has_alpha else "rgb24"
        # swscale refuses a frame over tags that it does not know, even those that it need not use.
        frame.color_trc = frame.color_primaries = _UNSPECIFIED
        if frame.colorspace not in _SWSCALE_MATRICES:
            frame.colorspace = _UNSPECIFIED
        try:
            return frame.to_ndarray(format=target, threads=1)
        except FFmpegError as error:
            raise Error(
                f"{self._name}: its pixel format, {stored.name}, can't be converted to RGB"
            ) from error


class YuvPicture:
    """A `geometry.pictures.LazyPicture` over the decoder's own planes, which are never copied."""

    def __init__(self, frame: VideoFrame, orientation: Orientation) -> None:
        self._frame, self._orientation = frame, orientation
        height, width = frame.height, frame.width
        self.shape = (width, height, 3) if orientation.transpose else (height, width, 3)
        name = frame.format.name
        self._bits, self._shift_x, self._shift_y = _PLANAR[name]
        full_range = frame.color_range == _FULL_RANGE or name.startswith("yuvj")
        self._transfer = frame.color_trc
        self._colours = frame.colorspace, full_range
        self._matrix = _to_rgb_matrix(*self._colours)
        self.is_bt709 = frame.colorspace == _BT709
        self.is_ordinary = (
            name == "yuv420p"
            and frame.colorspace in _ORDINARY_MATRICES
            and not (full_range or self._transfer in (PQ, HLG) or height % 2 or width % 2)
        )
        """True for what every player takes: 8-bit 4:2:0 in limited range, BT.601 or BT.709."""

    def displayed_planes(self) -> list[np.ndarray]:
        """Return Y, U and V, turned upright. They must not be written to."""
        return [self._orientation.apply(plane) for plane in self._planes]

    def to_yuv(self, rgb: tuple[float, ...]) -> tuple[float, ...]:
        """Return the Y, U and V that stand for an RGB colour in this picture."""
        return _to_yuv(rgb, *self._colours)

    @cached_property
    def _planes(self) -> list[np.ndarray]:
        dtype = np.dtype("u1" if self._bits == 8 else "<u2")
        return [
            np.ndarray((p.height, p.width), dtype, memoryview(p), 0, (p.line_size, dtype.itemsize))
            for p in self._frame.planes[:3]
        ]

    def region(self, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
        """Return the pixels [y0:y1, x0:x1] of `box`, as RGB uint8 of `size` (width, height)."""
        x0, y0, x1, y1 = box
        transpose, flip_x, flip_y = self._orientation
        if flip_x:
            x0, x1 = self.shape[1] - x1, self.shape[1] - x0
        if flip_y:
            y0, y1 = self.shape[0] - y1, self.shape[0] - y0
        if transpose:
            x0, y0, x1, y1, size = y0, x0, y1, x1, (size[1], size[0])
        y, u, v = self._planes
        rows = slice(y0 >> self._shift_y, -(-y1 >> self._shift_y))
        columns = slice(x0 >> self._shift_x, -(-x1 >> self._shift_x))
        parts = y[y0:y1, x0:x1], u[rows, columns], v[rows, columns]
        yuv = cv2.merge([shrink(part, size) for part in parts])
        if self._bits > 8:
            yuv = cv2.convertScaleAbs(yuv, alpha=2.0 ** (8 - self._bits))
        return self._orientation.apply(_in_srgb(cv2.transform(yuv, self._matrix), self._transfer))


def _in_srgb(image: np.ndarray, transfer: int) -> np.ndarray:
    return tone_mapped(image, transfer) if transfer in (PQ, HLG) else image


@cache
def _to_yuv(rgb: tuple[float, ...], colorspace: int, full_range: bool) -> tuple[float, ...]:
    matrix = _to_rgb_matrix(colorspace, full_range)
    return tuple(np.linalg.solve(matrix[:, :3], rgb - matrix[:, 3]).tolist())


@cache
def _to_rgb_matrix(colorspace: int, full_range: bool) -> np.ndarray:
    """Return the affine map (3, 4) from 8-bit Y, U, V to R, G, B."""
    red, blue = _LUMA.get(colorspace, _BT601)
    green, r, b = 1 - red - blue, 2 * (1 - red), 2 * (1 - blue)
    matrix = np.array([[1, 0, r], [1, -b * blue / green, -r * red / green], [1, b, 0]])
    if colorspace == _YCGCO:
        matrix = np.array([[1.0, -1, 1], [1, 1, 0], [1, -1, -1]])
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    black = [0 if full_range else 16, 128, 128]
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
