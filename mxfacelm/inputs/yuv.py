"""Decoded video frames as pictures that become RGB only where they are looked at."""

from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame

from mxfacelm.geometry.pictures import Picture, shrink

# Format name: bits a sample, and log2 of the chroma planes' subsampling in x and y.
_PLANAR = {
    f"{family}{sampling}p{depth}": (bits, *shifts)
    for family in ("yuv", "yuvj", "yuva")
    for sampling, shifts in {"420": (1, 1), "422": (1, 0), "444": (0, 0)}.items()
    for depth, bits in {"": 8, "10le": 10, "12le": 12}.items()
}
# ITU-T H.273's matrix codes: the shares of red and blue in luma. Untagged video is BT.601.
_BT601, _BT2020 = (0.299, 0.114), (0.2627, 0.0593)
_LUMA = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: _BT2020, 10: _BT2020}
_FULL_RANGE = 2


class Orientation(NamedTuple):
    """How a stored picture becomes the displayed one: a transposition, and then mirrorings."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: VideoFrame) -> Orientation:
        """The quarter turn or mirroring nearest to the frame's display matrix."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Stored pixels as displayed."""
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return image


def picture_of(frame: VideoFrame, orientation: Orientation, pixel_aspect: float) -> Picture:
    """The frame as displayed: upright, with square pixels. Ordinary YUV stays lazy."""
    width = max(round(frame.width * pixel_aspect), 1)
    if frame.format.name in _PLANAR and width == frame.width:
        return YuvPicture(frame, orientation)
    return orientation.apply(np.ascontiguousarray(frame.to_ndarray(format="rgb24", width=width)))


class YuvPicture:
    """A `geometry.LazyPicture` over the decoder's own planes, which are never copied."""

    def __init__(self, frame: VideoFrame, orientation: Orientation) -> None:
        self._frame, self._orientation = frame, orientation
        height, width = frame.height, frame.width
        self.shape = (width, height, 3) if orientation.transpose else (height, width, 3)
        name = frame.format.name
        self._bits, self._shift_x, self._shift_y = _PLANAR[name]
        full_range = frame.color_range == _FULL_RANGE or name.startswith("yuvj")
        self._matrix = _to_rgb_matrix(frame.colorspace, full_range)

    @cached_property
    def _planes(self) -> list[np.ndarray]:
        dtype = np.dtype("u1" if self._bits == 8 else "<u2")
        return [
            np.ndarray((p.height, p.width), dtype, memoryview(p), 0, (p.line_size, dtype.itemsize))
            for p in self._frame.planes[:3]
        ]

    def region(self, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
        """The pixels [y0:y1, x0:x1] of `box`, as RGB uint8 resized to `size` (width, height)."""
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
        return self._orientation.apply(cv2.transform(yuv, self._matrix))


@cache
def _to_rgb_matrix(colorspace: int, full_range: bool) -> np.ndarray:
    """The affine map (3, 4) from 8-bit Y, U, V to R, G, B."""
    red, blue = _LUMA.get(colorspace, _BT601)
    green, r, b = 1 - red - blue, 2 * (1 - red), 2 * (1 - blue)
    matrix = np.array([[1, 0, r], [1, -b * blue / green, -r * red / green], [1, b, 0]])
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    black = [0 if full_range else 16, 128, 128]
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
