"""Pictures and clips with known motion, made from the bundled photos. The tests use them too.

This module runs in the peers' environment as well, so it does not import mxfacelm.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

PHOTOS = Path(__file__).parents[1] / "mxfacelm" / "photos"
FACES = (("grace_hopper", 265, 232, 185), ("astronaut", 224, 128, 100))
"""Each portrait, with its face's centre and size in pixels."""

type Head = tuple[int, float, float, float]
"""An index into `FACES`, and then the x, y and size of that face in the scene, in pixels."""


def read_rgb(path: Path) -> np.ndarray:
    """Return the picture in a file as RGB."""
    image = cv2.imread(str(path))
    if image is None:
        raise ValueError(f"{path}: OpenCV can't read this photo")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


@cache
def photo(name: str) -> np.ndarray:
    """Return a bundled photo as RGB."""
    return read_rgb(PHOTOS / f"{name}.jpg")


@cache
def _backdrop(name: str, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(photo(name), size, interpolation=cv2.INTER_AREA)


@cache
def _portrait(who: int, face: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the head at this face size, and its oval mask."""
    name, x, y, size = FACES[who]
    head = cv2.getRectSubPix(photo(name), (2 * size, 2 * size), (x, y))
    side = round(2 * face)
    mask = np.zeros((side, side), np.uint8)
    cv2.ellipse(mask, ((side / 2, side / 2), (0.75 * side, side), 0), (255,), -1)
    return cv2.resize(head, (side, side), interpolation=cv2.INTER_AREA), mask


def scene(size: tuple[int, int], heads: Sequence[Head], backdrop: str = "rocket") -> np.ndarray:
    """Return an RGB picture of `size` (width, height) with these heads. The last is in front."""
    image = _backdrop(backdrop, size).copy()
    for who, x, y, face in heads:
        head, mask = _portrait(who, face)
        left, top = round(x - face), round(y - face)
        part = image[max(top, 0) : max(top + len(head), 0), max(left, 0) : max(left + len(head), 0)]
        shown = np.s_[max(-top, 0) :, max(-left, 0) :]
        within = np.s_[: part.shape[0], : part.shape[1]]
        np.copyto(part, head[shown][within], where=mask[shown][within][..., None] > 0)
    return image


def crowd(size: tuple[int, int], count: int) -> list[Head]:
    """Return this many heads, placed on a grid that fills the picture."""
    columns = math.ceil(math.sqrt(count * size[0] / size[1])) if count > 1 else 1
    rows = math.ceil(count / columns)
    width, height = size[0] / columns, size[1] / rows
    face = round(0.42 * min(width, height))
    cells = (divmod(i, columns) for i in range(count))
    return [((r + c) % 2, (c + 0.5) * width, (r + 0.5) * height, face) for r, c in cells]


def swaying(size: tuple[int, int], count: int, frames: int) -> Iterator[np.ndarray]:
    """Yield a clip in which each head sways by a tenth of its size, once in 30 frames."""
    for frame in range(frames):
        dx, dy = (0.1 * wave(math.tau * frame / 30) for wave in (math.sin, math.cos))
        yield scene(size, [(who, x + dx * s, y + dy * s, s) for who, x, y, s in crowd(size, count)])


def noisy(image: np.ndarray, frames: int, sigma: float = 4) -> Iterator[np.ndarray]:
    """Yield a still picture, each time under fresh sensor noise."""
    rng = np.random.default_rng(0)
    for _ in range(frames):
        noise = sigma * rng.standard_normal(image.shape, np.float32)
        yield (image + noise).round().clip(0, 255).astype(np.uint8)


def panning(image: np.ndarray, frames: int, step: int = 6) -> Iterator[np.ndarray]:
    """Yield a picture that moves right by `step` pixels a frame."""
    return (np.roll(image, step * (frame - frames // 2), 1) for frame in range(frames))


def face_size(points: np.ndarray) -> float:
    """Return √(w·h) of the box of (K, D) points."""
    return float(np.sqrt(np.ptp(points[:, :2], axis=0).prod()))


def jitter(points: np.ndarray) -> float:
    """Return the mean movement between frames of (T, K, D) points, in percent of face size."""
    moves = np.linalg.norm(np.diff(points[..., :2], axis=0), axis=-1)
    return 100 * float(moves.mean()) / face_size(points[0])
