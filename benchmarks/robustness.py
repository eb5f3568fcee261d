"""Measures the default models on rolled, overlapping and covered faces with 68 labelled points."""

import argparse
import math
from dataclasses import replace
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from benchmarks import scenes
from mxfacelm import Landmarker
from mxfacelm.evaluation import protocols
from mxfacelm.evaluation.metrics import nme
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.boxes import iou, tight_boxes
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.training import occluders
from mxfacelm.training.records import Records
from mxfacelm.vision.finder import Finder


def moved(sample: Sample, matrix: np.ndarray) -> Sample:
    """Return the sample with its picture and its points moved by an affine map (2, 3)."""
    image = sample.decode()
    turned = cv2.warpAffine(image[..., ::-1], matrix, image.shape[1::-1])
    points = cv2.transform(sample.points[None, :, :2], matrix)[0]
    return replace(
        sample,
        image=cv2.imencode(".bmp", turned)[1].tobytes(),
        points=np.c_[points, sample.points[:, 2]],
    )


def roll_scores(finder: Finder, samples: list[Sample], degrees: float) -> str:
    """Describe how many faces are found, and how well, when the pictures are turned.

    Errors are divided by the size of the upright face, since a roll changes the size of its box.
    """
    errors = []
    for i, sample in enumerate(samples):
        centre = Roi.of_points(sample.points)[:2]
        turn = cv2.getRotationMatrix2D(centre, degrees * (-1) ** i, 1)
        faces = protocols.in_image(finder, moved(sample, turn))
        if len(faces):
            back = cv2.invertAffineTransform(turn)
            errors.append(nme(cv2.transform(faces.points[..., :2], back), sample.points)[0])
    return f"roll ±{degrees}°: {len(errors) / len(samples):.1%} found, NME {np.mean(errors):.2f}"


def pasted(canvas: np.ndarray, sample: Sample, place: Roi, context: float) -> np.ndarray:
    """Paste a disc around a face so that its upright ROI lands on `place`. Return its box (4,).

    The disc is `context` sides of the ROI across.
    """
    upright, size = IBUG_68.upright_roi(sample.points), len(canvas)
    scale, middle = upright.side / place.side, (size - 1) / 2
    x, y = upright.to_picture(place.to_crop(np.array([middle, middle]))).tolist()
    view = Roi(x, y, size * scale, upright.angle - place.angle)
    mask = np.zeros(canvas.shape[:2], np.uint8)
    cv2.circle(mask, (round(place.x), round(place.y)), round(context * place.side / 2), (1,), -1)
    cv2.copyTo(crop(sample.decode(), view, size), mask, canvas)
    return tight_boxes((view.to_crop(sample.xy) + 0.5) * size - 0.5)


def pair_scores(finder: Finder, samples: list[Sample], overlapping: bool) -> str:
    """Describe how often both faces of a pair are found. The first is upright.

    The second is either rolled by 90° to 180° beside it, or smaller and in front of its cheek.
    """
    rng, found = np.random.default_rng(0), []
    for first, second in batched(samples[: len(samples) // 2 * 2], 2, strict=True):
        if overlapping:
            way = rng.uniform(0.1, 0.4) * math.pi + rng.integers(2) * math.pi / 2
            places = (
                Roi(240, 200, 150),
                Roi(240 + 80 * math.cos(way), 200 + 80 * math.sin(way), 105),
            )
        else:
            roll = rng.choice([-1, 1]) * rng.uniform(0.5, 1) * math.pi
            places = Roi(120, 240, 130), Roi(360, 240, 130, roll)
        canvas = cv2.resize(scenes.photo("rocket"), (480, 480))
        boxes = [
            pasted(canvas, first, places[0], 1.7),
            pasted(canvas, second, places[1], 1.0 if overlapping else 1.7),
        ]
        found.append((iou(np.array(boxes), finder.find(canvas).boxes) >= 0.5).any(1))
    (upright, other), both = np.array(found).mean(0).tolist(), np.all(found, 1).mean()
    what = "in front of it" if overlapping else "rolled beside it"
    return f"an upright face: {upright:.1%} found; one {what}: {other:.1%}; both: {both:.1%}"


def gained_faces(finder: Finder, samples: list[Sample]) -> str:
    """Describe how many pictures, turned by quarters, give a face where the upright one has none.

    A face that the upright picture gives at any score above 0.05 is taken to be real.
    """
    lenient, gains = Finder(finder.detector, finder.locator, min_score=0.05), []
    for i, sample in enumerate(samples):
        image, quarters = sample.decode(), 1 + i % 3
        known = lenient.find(image).boxes
        turned = np.ascontiguousarray(np.rot90(image, quarters))
        points = finder.find(turned).points[..., :2]
        for _ in range(quarters):  # Each lap undoes one quarter turn.
            points = np.stack([len(turned) - 1 - points[..., 1], points[..., 0]], -1)
            turned = np.rot90(turned, -1)
        gains.append((iou(tight_boxes(points), known).max(1, initial=0) < 0.3).any())
    return f"turned pictures that gain a face: {np.mean(gains):.1%}"


def cover_scores(finder: Finder, samples: list[Sample], size: int = 192) -> str:
    """Describe the mean confidence of points under and beside a random patch."""
    rng, filling = np.random.default_rng(0), cv2.resize(scenes.photo("coffee"), (size, size))
    whole = [Roi((size - 1) / 2, (size - 1) / 2, size)]
    confidence, hidden = [], []
    for sample in samples:
        roi = Roi.of_points(sample.points)
        image, points = crop(sample.decode(), roi, size), (roi.to_crop(sample.xy) + 0.5) * size
        mask = occluders.patch(image, points, filling, rng)
        x, y = points.astype(int).T
        confidence.append(finder.locator(image, whole).confidence[0])
        hidden.append(mask[y, x] > 0)
    under, beside = (np.array(confidence)[np.array(hidden) == side].mean() for side in (1, 0))
    return f"confidence: {under:.2f} covered, {beside:.2f} visible"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every Nth face (default: 4)")
    args = parser.parse_args()
    finder, samples = Landmarker().finder, Records(args.records)[:: args.every]
    for degrees in 0, 60, 90, 180:
        print(roll_scores(finder, samples, degrees))
    print(gained_faces(finder, samples))
    for overlapping in False, True:
        print(pair_scores(finder, samples, overlapping))
    print(cover_scores(finder, samples))


if __name__ == "__main__":
    main()
