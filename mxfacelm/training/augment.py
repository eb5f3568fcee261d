"""Random changes to training pictures."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.geometry import crop, mirrored, square_of_points, tilt, to_crop
from mxfacelm.training.recipes import Augmentation

GREY = np.tile([0.299, 0.587, 0.114], (3, 1))
NOISE = np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def jitter(square: np.ndarray, rng: Generator, shift: float, zoom: float) -> np.ndarray:
    """The square, moved and resized at random."""
    dx, dy, grow = rng.standard_normal(3).clip(-2.5, 2.5) * (shift, shift, zoom)
    return square + square[2] * np.array([dx, dy, math.expm1(grow), 0])


def place(points: np.ndarray, rng: Generator, how: Augmentation) -> np.ndarray:
    """A random square around a face."""
    if how.scale_range:
        square = square_of_points(points)
        square[2] /= rng.uniform(*how.scale_range)
        square[3] = math.radians(rng.uniform(-how.rotation, how.rotation))
        return jitter(square, rng, how.shift, 0)
    if rng.random() < how.wide:
        angle = tilt(points) + math.radians(rng.uniform(-80, 80) * rng.random() ** 0.5)
        return jitter(square_of_points(points, angle), rng, 0.09, 0.17)
    angle = math.radians(rng.normal(0, how.rotation))
    return jitter(square_of_points(points, angle), rng, how.shift, how.zoom)


def degrade(image: np.ndarray, rng: Generator, how: Augmentation) -> np.ndarray:
    """Colour jitter, blur and noise."""
    gain, contrast, saturation, *tint = np.exp(how.colour * rng.standard_normal(6) * 0.25)
    saturation *= rng.random() > 0.1 * how.colour
    mix = gain * np.power(tint, 0.25)[:, None] * (GREY + saturation * (np.eye(3) - GREY))
    image = cv2.transform(image, np.c_[mix * contrast**0.5, [110 * (1 - contrast**0.5)] * 3])
    if rng.random() < 0.2 * how.colour:
        curve = 255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.35))
        image = cv2.LUT(image, (curve * rng.choice([1, 1, 1, 0.3])).astype(np.uint8))
    if rng.random() < how.blur:
        sides = len(image) * np.exp(rng.uniform(-1.6, -0.2) + rng.normal(0, 0.15, 2))
        small = cv2.resize(cv2.blur(image, (2 + len(image) // 80 | 1,) * 2), sides.astype(int))
        image = cv2.resize(small, image.shape[1::-1])
    elif how.sharpen and rng.random() < how.sharpen:  # real photos are crisper than small crops
        amount = rng.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
    if rng.random() < how.noise:
        start = rng.integers(len(NOISE) - image.size)
        noise = NOISE[start : start + image.size].reshape(image.shape)
        image = cv2.addWeighted(image, 1, noise, rng.uniform(1, 10), 0, dtype=cv2.CV_8U)
    return image


def stretch(image: np.ndarray, points: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """A wider or narrower face."""
    width = round(image.shape[1] * factor)
    factor = width / image.shape[1]
    points = points * np.array([factor, 1, factor], np.float32)
    points[:, 0] += (factor - 1) / 2
    return cv2.resize(image, (width, len(image))), points


def blink(image: np.ndarray, points: np.ndarray, amount: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw the upper lids down over the eyes: photo collections hold few closed eyes."""
    image, points = image.copy(), points.copy()
    down = np.array([-math.sin(tilt(points)), math.cos(tilt(points))])
    across = np.array([down[1], -down[0]])
    size = square_of_points(points)[2]
    for eye in (points[36:42, :2], points[42:48, :2]):
        x0, y0 = np.maximum(eye.min(0) - 0.1 * size, 0).astype(int)
        x1, y1 = np.minimum(eye.max(0) + 0.1 * size, image.shape[1::-1]).astype(int)
        if x0 >= x1 or y0 >= y1 or not np.all(np.diff(eye[:4] @ across) > 0):
            continue
        grid = np.dstack(np.meshgrid(np.arange(x0, x1), np.arange(y0, y1)))
        u, v = grid @ across, grid @ down
        knots = eye[:4] @ across + 0.015 * size * np.array([-1, 0, 0, 1])
        upper = np.interp(u, knots, eye[:4] @ down - 0.012 * size * np.array([0, 1, 1, 0]))
        lower = np.interp(u, knots, eye[[0, 5, 4, 3]] @ down)
        drop = amount * np.maximum(lower - upper - 0.008 * size, 0)
        skin = (v - upper + 0.04 * size) / (drop + 0.04 * size)
        gap = (lower - v) / np.maximum(lower - upper - drop, 1e-3)
        source = grid - (drop * np.minimum(skin, gap).clip(0, 1))[..., None] * down
        image[y0:y1, x0:x1] = cv2.remap(image, source.astype(np.float32), None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        eye[[1, 2]] += amount * (eye[[5, 4]] - eye[[1, 2]])
    return image, points


def cover(image: np.ndarray, filling: np.ndarray, rng: Generator) -> np.ndarray:
    """Put an oval or a block of `filling` over the image, in place. Returns its mask."""
    mask = np.zeros(image.shape[:2], np.uint8)
    centre, sides = rng.uniform(0.1, 0.9, 2) * len(image), rng.uniform(0.15, 0.6, 2) * len(image)
    shape = (tuple(centre), tuple(sides), rng.uniform(0, 180) * rng.integers(2))
    if rng.random() < 0.5:
        cv2.ellipse(mask, shape, (1,), -1)
    else:
        cv2.fillConvexPoly(mask, cv2.boxPoints(shape).astype(np.int32), (1,))
    cv2.copyTo(filling, mask, image)
    return mask


def cut_border(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Blacken one side in place, as the picture's edge does. Returns the mask."""
    mask = np.zeros(image.shape[:2], np.uint8)
    np.rot90(mask, rng.integers(4))[: int(rng.uniform(0.05, 0.42) * len(image))] = 1
    cv2.copyTo(np.zeros_like(image), mask, image)
    return mask


def face_crop(
    image: np.ndarray, points: np.ndarray, size: int, rng: Generator, how: Augmentation
) -> tuple[np.ndarray, np.ndarray]:
    """A randomly shaped, placed and mirrored crop, and its points in crop coordinates."""
    if rng.random() < how.blink:
        image, points = blink(image, points, min(rng.uniform(0.5, 1.4), 0.97))
    if how.stretch:
        image, points = stretch(image, points, math.exp(rng.normal(0, how.stretch)))
    square = place(points, rng, how)
    depth = np.nan_to_num(points[:, 2:]) - np.nan_to_num(points[:, 2]).mean()
    image, points = crop(image, square, size), to_crop(np.c_[points[:, :2], depth], square)
    return (cv2.flip(image, 1), mirrored(points)) if rng.random() < 0.5 else (image, points)
