"""Cutting and resizing pictures, whether they are arrays or video frames not yet made RGB."""

from collections.abc import Callable, Sequence
from typing import Protocol

import cv2
import numpy as np

from mxfacelm.geometry.roi import Roi


class LazyPicture(Protocol):
    """A picture that converts only the requested part to RGB, such as a decoded video frame."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The height, the width and 3."""

    def region(self, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
        """Return the pixels [y0:y1, x0:x1] of `box` as RGB uint8, at `size` (width, height)."""


type Picture = np.ndarray | LazyPicture


def shrink(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize an image to (width, height), averaging 16 samples for each pixel at most.

    The cost depends on the output's size alone, and the networks were trained on this filter.
    """
    if image.shape[1::-1] == size:
        return image
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return cv2.resize(image, size)


def region(picture: Picture, box: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
    """Return the pixels [y0:y1, x0:x1] of any picture, resized to `size` (width, height)."""
    if isinstance(picture, np.ndarray):
        return shrink(picture[box[1] : box[3], box[0] : box[2]], size)
    return picture.region(box, size)


def resized(picture: Picture, scale: float) -> np.ndarray:
    """Return the whole picture as an array that is `scale` times as wide and as high."""
    height, width = picture.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return region(picture, (0, 0, width, height), size)


def crop(
    picture: Picture, roi: Roi, size: int, border: int = cv2.BORDER_CONSTANT, mirror: bool = False
) -> np.ndarray:
    """Return the ROI's pixels as an image of size × size, or with `mirror`, its mirror image.

    `border` is the OpenCV border mode for what lies outside the picture; by default it is black.
    """
    pixels, (within,) = cut_out(picture, [roi], size)
    return warp(pixels, within, size, border, mirror)


def cut_out(
    picture: Picture, rois: Sequence[Roi], size: int, read: Callable[..., np.ndarray] = region
) -> tuple[np.ndarray, list[Roi]]:
    """Return the part of a picture that crops of size × size need, and where the ROIs lie in it.

    The ROIs should be close together, and have one side and angle. If they are large, the part is
    shrunk by a whole factor, which is fast and limits aliasing. `read` stands in for `region`.
    """
    _, _, side, angle = rois[0]
    step = side / size
    factor = 1 if step < 1.8 else max(2, int(step / 1.4))
    reach = rois[0].reach() + 2 * factor
    xs, ys = [roi.x for roi in rois], [roi.y for roi in rois]
    x0, y0 = max(int(min(xs) - reach), 0), max(int(min(ys) - reach), 0)
    columns = (min(int(max(xs) + reach) + 1, picture.shape[1]) - x0) // factor
    rows = (min(int(max(ys) + reach) + 1, picture.shape[0]) - y0) // factor
    if columns < 1 or rows < 1:
        pixels = np.zeros((1, 1, *picture.shape[2:]), np.uint8)
    else:
        pixels = read(picture, (x0, y0, x0 + columns * factor, y0 + rows * factor), (columns, rows))
    return pixels, [
        Roi((x - x0 + 0.5) / factor - 0.5, (y - y0 + 0.5) / factor - 0.5, side / factor, angle)
        for x, y, _, _ in rois
    ]


def warp(
    pixels: np.ndarray, roi: Roi, size: int, border: int = cv2.BORDER_CONSTANT, mirror: bool = False
) -> np.ndarray:
    """Sample an ROI of an array bilinearly at size × size, or with `mirror`, its mirror image."""
    (a, b), (c, d), (x, y) = roi.matrix(mirror)
    corner = 0.5 / size - 0.5
    matrix = np.array(
        [[a / size, c / size, x + corner * (a + c)], [b / size, d / size, y + corner * (b + d)]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (size, size), flags=flags, borderMode=border)


def snapshot(picture: Picture, roi: Roi, size: int) -> tuple[Picture, Roi]:
    """Return a picture that keeps the ROI's content whatever happens to this one, and its ROI.

    An array's owner may overwrite it, so its ROI is copied, roughly but with at least size × size
    pixels if it has them. A lazy picture never changes, and is returned as it is.
    """
    if not isinstance(picture, np.ndarray):
        return picture, roi
    pixels, (within,) = cut_out(picture, [roi], size, _nearest)
    return pixels, within


def _nearest(
    image: np.ndarray, box: tuple[int, int, int, int], size: tuple[int, int]
) -> np.ndarray:
    """Return a copy of an array's `region` that takes one sample for each pixel."""
    part = image[box[1] : box[3], box[0] : box[2]]
    centre = part.shape[1] // size[0] // 2
    # Without the offset, each sample would come from the corner of the pixels that it stands for.
    return cv2.resize(part[centre:, centre:], size, interpolation=cv2.INTER_NEAREST)
