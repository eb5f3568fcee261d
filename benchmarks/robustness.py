"""Measures the default models on rolled and covered faces, from a record set with 68 points."""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import scenes
from mxfacelm import Landmarker
from mxfacelm.evaluation import protocols
from mxfacelm.evaluation.metrics import nme
from mxfacelm.evaluation.sample import Sample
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
    print(cover_scores(finder, samples))


if __name__ == "__main__":
    main()
