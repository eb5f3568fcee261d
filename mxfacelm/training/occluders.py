"""Things that hide a part of a face, drawn over training pictures.

Each function paints on `image` in place, and returns the mask (H, W) of what it hid, from 0 to 255.
It is given the face's `points` (K, 2) in pixels, and a `scenery` picture to take textures from.
"""

import math

import cv2
import numpy as np
from numpy.random import Generator

MASK_COLOURS = np.array(
    [(150, 195, 225), (120, 180, 215), (235, 235, 238), (205, 208, 215), (28, 28, 32),
     (120, 190, 175), (230, 180, 195), (110, 112, 120)]
)  # fmt: skip
"""The usual RGB colours of medical and cloth masks."""
_CIRCLE = np.linspace(0, math.tau, 20, endpoint=False)
_SHIFT = 3
"""OpenCV is given coordinates with this many fractional bits."""


def _fixed(points: np.ndarray) -> np.ndarray:
    return (points * 2**_SHIFT).astype(np.int32)


def _fill(mask: np.ndarray, outline: np.ndarray) -> None:
    cv2.fillPoly(mask, [_fixed(outline)], (255,), cv2.LINE_AA, _SHIFT)


def _stroke(canvas: np.ndarray, path: np.ndarray, width: float, value: object = 255) -> None:
    colour = np.broadcast_to(np.asarray(value, float), 3).tolist()
    cv2.polylines(canvas, [_fixed(path)], False, colour, max(round(width), 1), cv2.LINE_AA, _SHIFT)


def _shaded(image: np.ndarray, colour: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a picture of the image's size in one colour, under smooth, uneven light."""
    cells = rng.integers(3, 12)
    light = np.exp(rng.normal(0, rng.uniform(0.02, 0.16), (cells, cells, 1)))
    return cv2.resize((light * colour).clip(0, 255).astype(np.uint8), image.shape[1::-1])


def _paint(
    image: np.ndarray, filling: np.ndarray, mask: np.ndarray, opacity: float = 1
) -> np.ndarray:
    alpha = mask * np.float32(opacity / 255)
    image[:] = cv2.blendLinear(filling, image, alpha, 1 - alpha)
    return mask


def _size(points: np.ndarray) -> float:
    return float(np.ptp(points, axis=0).max())


def face_mask(
    image: np.ndarray, points: np.ndarray, scenery: np.ndarray, rng: Generator
) -> np.ndarray:
    """Draw a medical or cloth mask over the nose, mouth and chin of 68 points."""
    size, down = _size(points), points[8] - points[27]
    first = int(rng.integers(1, 4))
    top = points[27] + rng.uniform(0.15, 0.75) * (points[30] - points[27])
    if rng.random() < 0.1:  # Some people wear it under the nose.
        first, top = 3, points[33]
    edge = np.vstack([points[first : 17 - first], points[[33 if first == 3 else 30, 51, 57]]])
    edge = (
        edge + rng.uniform(0, 0.16) * (edge - points[[33]]) + rng.normal(0, 0.01 * size, edge.shape)
    )
    bridge = top + rng.uniform(0.03, 0.15) * np.outer([-1, 1], points[16] - points[0])
    mask = np.zeros(image.shape[:2], np.uint8)
    _fill(mask, cv2.convexHull(np.vstack([edge, bridge]).astype(np.float32))[:, 0])

    usual = rng.random() < 0.75
    colour = rng.choice(MASK_COLOURS) * rng.uniform(0.7, 1.1) if usual else rng.uniform(0, 255, 3)
    cloth = _shaded(image, colour, rng)
    if rng.random() < 0.25:
        weight = rng.uniform(0.2, 1)
        cloth = cv2.addWeighted(
            cloth, 1 - weight, cv2.resize(scenery, image.shape[1::-1]), weight, 0
        )
    sag = rng.uniform(-0.15, 0.1)
    for depth in rng.uniform(0.1, 0.7, rng.integers(5)):  # These are the pleats.
        fold = np.array([points[first], top - sag * down, points[16 - first]]) + depth * down * [
            [0.5],
            [1],
            [0.5],
        ]
        _stroke(cloth, fold, 0.015 * size, colour * rng.uniform(0.7, 1.15))
    for corner, ear in (first, 0), (16 - first, 16):
        _stroke(
            mask, np.array([points[corner], 1.1 * points[ear] - 0.1 * points[30]]), 0.012 * size
        )
    return _paint(image, cloth, mask)


def sunglasses(
    image: np.ndarray, points: np.ndarray, scenery: np.ndarray, rng: Generator
) -> np.ndarray:
    """Draw dark or mirrored glasses over the eyes of 68 points."""
    eyes = np.array([points[36:42].mean(0), points[42:48].mean(0)])
    across, down = eyes[1] - eyes[0], (points[48] + points[54] - eyes.sum(0)) / 2
    squareness = rng.uniform(0.45, 1)
    x, y = (np.sign(v) * np.abs(v) ** squareness for v in (np.cos(_CIRCLE), np.sin(_CIRCLE)))
    lens = np.outer(x, across * rng.uniform(0.36, 0.5)) + np.outer(y, down * rng.uniform(0.2, 0.4))
    centres = eyes + rng.uniform(0, 0.1) * down + np.outer([-0.04, 0.04], across)
    mask = np.zeros(image.shape[:2], np.uint8)
    for centre in centres:
        _fill(mask, centre + lens)
    glass = _shaded(image, rng.uniform(5, 55) * rng.uniform(0.6, 1.4, 3), rng)
    glass = cv2.addWeighted(
        glass, 1, cv2.resize(scenery, image.shape[1::-1]), 0.6 * rng.random() ** 3, 0
    )
    _paint(image, glass, mask, rng.uniform(0.88, 1))
    colour, width = (
        rng.uniform(0, 255, 3) * rng.random() ** 3,
        rng.uniform(0.008, 0.035) * _size(points),
    )
    left, right = centres[:, None] + np.vstack([lens, lens[:1]])
    for path in left, right, [left[0], right[10]], [left[11], points[0]], [right[19], points[16]]:
        _stroke(image, np.array(path), width, colour)
    return mask


def hand(image: np.ndarray, points: np.ndarray, scenery: np.ndarray, rng: Generator) -> np.ndarray:
    """Draw a hand in the colour of the face's skin, with its fingers reaching onto the face."""
    size, centre = _size(points), points.mean(0)
    x, y = centre.astype(int).clip(2, np.array(image.shape[1::-1]) - 3)
    skin = image[y - 2 : y + 3, x - 2 : x + 3].mean((0, 1)) * rng.uniform(0.8, 1.25)
    angle = rng.normal(-math.pi / 2, 1.0)
    forward, side = (
        np.array([[1, 0], [0, 1]])
        @ cv2.getRotationMatrix2D((0, 0), -math.degrees(angle), 1)[:, :2].T
    )
    width = size * rng.uniform(0.085, 0.125)
    knuckles = points[rng.integers(len(points))] - forward * size * rng.uniform(0.1, 0.45)
    mask, flesh = np.zeros(image.shape[:2], np.uint8), _shaded(image, skin, rng)
    _stroke(mask, knuckles - np.outer([1.6, 9], forward) * width, 4.2 * width)
    spread, length = rng.uniform(0, 0.25), size * rng.uniform(0.15, 0.5)
    for place in -1.5, -0.5, 0.5, 1.5, 2.6:  # The last one is the thumb.
        base = knuckles + width * (place * side - (2.5 if place > 2 else 0.5) * forward)
        tip = base + length * rng.uniform(0.75, 1.1) * (forward + spread * place * side)
        finger = np.array([base, tip])
        _stroke(mask, finger, width)
        _stroke(flesh, finger + 0.5 * width * side, 0.15 * width, skin * rng.uniform(0.45, 0.8))
    shadow = np.roll(mask, rng.integers(-3, 4, 2).tolist(), (0, 1))
    _paint(image, flesh // 3, shadow, 0.4)
    return _paint(image, flesh, mask)


def patch(image: np.ndarray, points: np.ndarray, scenery: np.ndarray, rng: Generator) -> np.ndarray:
    """Draw an oval or a block of scenery or of one colour, anywhere in the picture."""
    mask = np.zeros(image.shape[:2], np.uint8)
    centre, sides = rng.uniform(0.1, 0.9, 2) * len(image), rng.uniform(0.15, 0.6, 2) * len(image)
    shape = (tuple(centre), tuple(sides), rng.uniform(0, 180) * rng.integers(2))
    if rng.random() < 0.5:
        cv2.ellipse(mask, shape, (255,), -1, cv2.LINE_AA)
    else:
        _fill(mask, cv2.boxPoints(shape))
    if rng.random() < 0.6:
        return _paint(image, cv2.resize(scenery, image.shape[1::-1]), mask)
    return _paint(image, _shaded(image, rng.uniform(0, 255, 3), rng), mask)


def occlude(
    image: np.ndarray, points: np.ndarray, scenery: np.ndarray, rng: Generator
) -> np.ndarray:
    """Draw one occluder, chosen at random from those that these points can place."""
    choices = [patch, patch, hand, hand] + (len(points) == 68) * [face_mask, face_mask, sunglasses]
    return choices[rng.integers(len(choices))](image, points, scenery, rng)


def cut_border(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Blacken one side of a square crop, as the edge of a picture does."""
    mask = np.zeros(image.shape[:2], np.uint8)
    np.rot90(mask, rng.integers(4))[: int(rng.uniform(0.05, 0.42) * len(image))] = 255
    cv2.copyTo(np.zeros_like(image), mask, image)
    return mask
