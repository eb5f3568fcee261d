"""Aligned face crops, in the conventions of ArcFace and FFHQ.

A convention turns a face's five points (5, 2) into an ROI, and says what fills the part of that
ROI which lies outside the picture.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mxfacelm.geometry.pose import similarities
from mxfacelm.geometry.roi import Roi

ARCFACE_POINTS = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
"""Where InsightFace puts the five points in a crop of 112 × 112 pixels."""

_LARGEST_STEP = 3
"""In source pixels for each pixel of the crop. Beyond this, halving first is cheap and harmless."""
_SIGMA = 0.45
"""The anti-aliasing filter's width, in pixels of the crop."""
_FADE_GRID = 128
"""The side, in pixels, at which FFHQ's padding is worked out. It is too smooth to need more."""


def arcface_roi(five_points: np.ndarray, size: int) -> Roi:
    """Return the ROI whose crop brings the points closest to ArcFace's, by least squares."""
    scale, rotation, shift = similarities(five_points, ARCFACE_POINTS * (size / 112))
    x, y = (((size - 1) / 2 - shift) @ rotation / scale).tolist()
    return Roi(x, y, size / float(scale), math.atan2(rotation[0, 1], rotation[0, 0]))


def ffhq_roi(five_points: np.ndarray, size: int) -> Roi:
    """Return FFHQ's ROI (Karras et al., 2019, appendix A), which is the same at every size."""
    # As complex numbers, multiplying by -1j turns "down" into "right".
    eye, other_eye, _, lip, other_lip = (five_points @ [1, 1j]).tolist()
    eyes = (eye + other_eye) / 2
    across, down = other_eye - eye, (lip + other_lip) / 2 - eyes
    centre, side = eyes + 0.1 * down, max(4 * abs(across), 3.6 * abs(down))
    return Roi(centre.real, centre.imag, side, float(np.angle(across - 1j * down)))


def resample(
    image: np.ndarray, roi: Roi, size: int, border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """Return the ROI of an image (H, W, 3) at size × size, without aliasing.

    Unlike `pictures.crop`, which trades quality for speed, this lets every pixel of the ROI count.
    `border` is the OpenCV border mode for what lies outside the image; by default it is black.
    """
    step, factor = roi.side / size, 1
    while step >= _LARGEST_STEP * factor:
        factor *= 2
    low, high = _bounds(image, roi, margin=2 * step + 2)
    columns, rows = ((high - low) // factor * factor).tolist()
    if columns < 1 or rows < 1:
        return np.zeros((size, size, 3), np.uint8)
    part = image[low[1] : low[1] + rows, low[0] : low[0] + columns]
    for _ in range(factor.bit_length() - 1):
        part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if (sigma := _SIGMA * math.sqrt(max((step / factor) ** 2 - 1, 0))) > 0.3:
        part = cv2.GaussianBlur(part, (2 * math.ceil(2 * sigma) + 1,) * 2, sigma)
    matrix = _crop_to_picture(roi, size)
    matrix[:, 2] += (1 - factor) / 2 - low
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix / factor, (size, size), flags=flags, borderMode=border)


def resample_with_ffhq_padding(image: np.ndarray, roi: Roi, size: int) -> np.ndarray:
    """Return the ROI of an image at size × size, padded as FFHQ's photos were.

    Beyond its edge the picture is mirrored. It blurs towards that edge, and further out it fades
    to its median colour.
    """
    crop = resample(image, roi, size, cv2.BORDER_REFLECT_101)
    border, reach = max(0.1 * roi.side, 3), roi.reach()
    low, high = _bounds(image, roi, border)
    centre = np.array([roi.x, roi.y])
    overhang = np.array([low - (centre - reach), centre + reach - high])
    if overhang.max() <= -4 or (high <= low).any():
        return crop
    before, after = np.maximum(overhang + border, 0.3 * roi.side)

    # `depth` is 0 at the picture's edge and 1 at the padding's outer edge.
    (a, b, x0), (c, d, y0) = _crop_to_picture(roi, _FADE_GRID).tolist()
    u = np.arange(_FADE_GRID, dtype=np.float32)
    depth = np.full((_FADE_GRID, _FADE_GRID), -1, np.float32)
    for axis, at in enumerate([a * u + (b * u + x0)[:, None], c * u + (d * u + y0)[:, None]]):
        np.maximum(depth, (int(low[axis]) - at) / float(before[axis]), out=depth)
        np.maximum(depth, (at - int(high[axis] - 1)) / float(after[axis]), out=depth)
    blur, fade = (3 * depth + 1).clip(0, 1)[..., None], depth.clip(0, 1)[..., None]

    coarse = cv2.resize(crop, (2 * _FADE_GRID,) * 2)
    blurred = cv2.GaussianBlur(cv2.resize(coarse, depth.shape), (0, 0), 0.02 * _FADE_GRID)
    median = _padded_median(image[low[1] : high[1], low[0] : high[0]], before, after)
    added = cv2.convertScaleAbs(blurred * (blur * (1 - fade)) + median * fade)
    kept = cv2.convertScaleAbs((1 - blur) * (1 - fade), alpha=255)
    kept = cv2.cvtColor(cv2.resize(kept, (size, size)), cv2.COLOR_GRAY2RGB)
    cv2.multiply(crop, kept, crop, 1 / 255)
    return cv2.add(crop, cv2.resize(added, (size, size), kept), crop)


def _padded_median(part: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the median colour (3,) of an image mirrored outwards by x and y pixels each way."""
    last = np.array(part.shape[1::-1]) - 1
    grid = np.linspace(-before, last + after, 48)
    columns, rows = np.abs((grid + last) % np.maximum(2 * last, 1) - last).astype(int).T
    return np.median(part[rows[:, None], columns], (0, 1)).astype(np.float32)


def _bounds(image: np.ndarray, roi: Roi, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return x, y of the start and the end of the image's pixels within `margin` of the ROI."""
    centre, reach = np.array([roi.x, roi.y]), roi.reach() + margin
    corners = np.array([np.floor(centre - reach), np.ceil(centre + reach)])
    low, high = corners.clip(0, image.shape[1::-1]).astype(int)
    return low, high


def _crop_to_picture(roi: Roi, size: int) -> np.ndarray:
    """Return the affine map (2, 3) from the pixels of the ROI's crop to those of the picture."""
    pixels = np.array([[1, 0], [0, 1], [0, 0]])
    right, down, origin = roi.to_picture((pixels + 0.5) / size - 0.5)
    return np.column_stack([right - origin, down - origin, origin])


@dataclass(frozen=True)
class Convention:
    """A way of aligning faces."""

    size: int
    """The side, in pixels, of the crops that its models were trained on."""
    roi: Callable[[np.ndarray, int], Roi]
    resample: Callable[[np.ndarray, Roi, int], np.ndarray]


CONVENTIONS = {
    "arcface": Convention(112, arcface_roi, resample),
    "ffhq": Convention(1024, ffhq_roi, resample_with_ffhq_padding),
}
