"""Random changes to training pictures: where the crop lies, and how its pixels look.

Labels are arrays (S, K, 3) that hold S sets of points for one face, such as its 3-D and its 2-D
points. The first set places the crop. Unknown points are NaN, and stay so.
"""

import math

import cv2
import numpy as np
from numpy.random import Generator

from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.training.recipe import Augmentation

GREY = np.tile([0.299, 0.587, 0.114], (3, 1))
"""The matrix that turns an RGB pixel into the grey of the same brightness."""
NOISE = np.random.default_rng(0).standard_normal(1 << 20, np.float32)
"""A store of noise. Taking a random stretch of it is much faster than making new noise."""


def jitter(roi: Roi, rng: Generator, shift: float, zoom: float) -> Roi:
    """Return the ROI moved and resized at random, with these standard deviations."""
    dx, dy, grow = (rng.standard_normal(3).clip(-2.5, 2.5) * (shift, shift, zoom)).tolist()
    return roi.moved(dx * roi.side, dy * roi.side).scaled(math.exp(grow))


def place(points: np.ndarray, layout: Layout, rng: Generator, how: Augmentation) -> Roi:
    """Return a random ROI around a face's points (K, 3)."""
    if how.scale_range:
        roi = Roi.of_points(points).scaled(1 / rng.uniform(*how.scale_range))
        roi = roi.turned(math.radians(rng.uniform(-how.rotation, how.rotation)))
        return jitter(roi, rng, how.shift, 0)
    upright = layout.upright_roi(points)
    if rng.random() < how.rough:
        turn = math.radians(rng.uniform(-80, 80) * rng.random() ** 0.5)
        return jitter(upright.turned(turn), rng, 0.09, 0.17)
    turn = math.radians(rng.normal(0, how.rotation))
    return jitter(upright.turned(turn), rng, how.shift, how.zoom)


def stretch(image: np.ndarray, points: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the picture and its points (..., 3) made wider by this factor."""
    width = max(round(image.shape[1] * factor), 1)
    factor = width / image.shape[1]
    points = points * np.array([factor, 1, factor], np.float32)
    points[..., 0] += (factor - 1) / 2
    return cv2.resize(image, (width, len(image))), points


def face_crop(
    image: np.ndarray, labels: np.ndarray, layout: Layout, size: int, rng: Generator,
    how: Augmentation,
) -> tuple[np.ndarray, np.ndarray, bool]:  # fmt: skip
    """Return a randomly stretched, placed and mirrored crop of a face.

    Beside the crop (size, size, 3) come its labels (S, K, 3) in crop coordinates, and whether it
    was mirrored.
    """
    if how.stretch:
        image, labels = stretch(image, labels, math.exp(rng.normal(0, how.stretch)))
    roi = place(labels[0], layout, rng, how)
    image, labels = crop(image, roi, size), roi.to_crop(labels)
    if rng.random() < 0.5:
        return cv2.flip(image, 1), layout.mirrored(labels), True
    return image, labels, False


def degrade(image: np.ndarray, rng: Generator, how: Augmentation) -> np.ndarray:
    """Return a square RGB crop with random colours, sharpness and noise. No pixel moves."""
    gain, contrast, saturation, *tint = np.exp(how.colour * rng.standard_normal(6) * 0.25)
    saturation *= rng.random() > 0.1 * how.colour
    mix = np.full((3, 4), 110 * (1 - contrast**0.5))
    mix[:, :3] = GREY + saturation * (np.eye(3) - GREY)
    mix[:, :3] *= gain * contrast**0.5 * np.power(tint, 0.25)[:, None]
    image = cv2.transform(image, mix)
    if rng.random() < 0.2 * how.colour:
        curve = 255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.35))
        image = cv2.LUT(image, (curve * (0.3 if rng.random() < 0.25 else 1)).astype(np.uint8))
    if rng.random() < how.blur:
        sides = len(image) * np.exp(rng.uniform(-1.6, -0.2) + rng.normal(0, 0.15, 2))
        blurred = cv2.blur(image, (2 + len(image) // 80 | 1,) * 2)
        small = cv2.resize(blurred, sides.astype(int).tolist())
        image = cv2.resize(small, image.shape[1::-1])
    elif rng.random() < how.sharpen:
        amount = rng.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
    if rng.random() < how.noise:
        start = rng.integers(len(NOISE) - image.size)
        noise = NOISE[start : start + image.size].reshape(image.shape)
        image = cv2.addWeighted(image, 1, noise, rng.uniform(1, 10), 0, dtype=cv2.CV_8U)
    return image
