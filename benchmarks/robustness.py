"""How the default models bear rolled and covered faces, on a record set with 68 points."""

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
from mxfacelm.geometry import crop, square_of_points, to_crop
from mxfacelm.training import augment
from mxfacelm.training.records import Records
from mxfacelm.vision.finder import Finder


def moved(sample: Sample, matrix: np.ndarray) -> Sample:
    """The picture and its points under an affine map (2, 3)."""
    image = sample.decode()
    turned = cv2.warpAffine(image[..., ::-1], matrix, image.shape[1::-1])
    points = cv2.transform(sample.points[None, :, :2], matrix)[0]
    return replace(sample, image=cv2.imencode(".bmp", turned)[1].tobytes(), points=points)


def roll_scores(finder: Finder, samples: list[Sample], degrees: float) -> str:
    """Errors are measured in the upright face's size, which a roll would otherwise change."""
    errors = []
    for i, sample in enumerate(samples):
        centre = square_of_points(sample.points)[:2].tolist()
        turn = cv2.getRotationMatrix2D(centre, degrees * (-1) ** i, 1)
        faces = protocols.in_image(finder, moved(sample, turn))
        if len(faces):
            back = cv2.invertAffineTransform(turn)
            errors.append(nme(cv2.transform(faces.points[..., :2], back), sample.points)[0])
    return f"roll ±{degrees}°: {len(errors) / len(samples):.1%} found, NME {np.mean(errors):.2f}"


def cover_scores(finder: Finder, samples: list[Sample], size: int = 192) -> str:
    """Mean confidence under and beside a random patch of a photo that is not trained on."""
    rng, filling = np.random.default_rng(0), cv2.resize(scenes.photo("coffee"), (size, size))
    whole = np.array([[(size - 1) / 2, (size - 1) / 2, size, 0]])
    confidence, hidden = [], []
    for sample in samples:
        square = square_of_points(sample.points)
        image = crop(sample.decode(), square, size)
        mask = augment.cover(image, filling, rng)
        x, y = ((to_crop(sample.points[:, :2], square) + 0.5) * size).astype(int).T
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
