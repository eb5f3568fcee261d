"""Measures models on labelled samples."""

from collections.abc import Iterable

import numpy as np

from mxfacelm.geometry import square_of_points
from mxfacelm.metrics import DetectionScore, point_errors
from mxfacelm.training.sample import Sample
from mxfacelm.vision.cascade import CascadeLocator
from mxfacelm.vision.detectors import Detector, suppress
from mxfacelm.vision.locators import Locator


def cascade_errors(locator: CascadeLocator, samples: Iterable[Sample]) -> np.ndarray:
    """Each level's errors (3, N, 5) from the data set's own boxes, in percent of box width."""
    errors = []
    for sample in samples:
        x0, y0, x1, y1 = sample.boxes[0]
        box = np.array([[(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, 0]])
        points = locator.levels(sample.decode(), box)[:, 0]
        errors.append(100 * np.linalg.norm(points - sample.points[:, :2], axis=-1) / (x1 - x0))
    return np.stack(errors, 1)


def crop_errors(locator: Locator, samples: Iterable[Sample]) -> np.ndarray:
    """Each point's error (N, K) in percent, by the protocol of the model's own paper."""
    if isinstance(locator, CascadeLocator):
        return cascade_errors(locator, samples)[-1]
    return np.array(
        [
            point_errors(locator(s.decode(), square_of_points(s.points)[None]).points[0], s.points)
            for s in samples
        ]
    )


def detector_score(detector: Detector, samples: Iterable[Sample]) -> DetectionScore:
    """How well a detector does alone, without the face score."""
    score = DetectionScore()
    for sample in samples:
        image = sample.decode()
        found = [sweep.run(image) for sweep in detector.sweeps(image.shape, 20)]
        squares, scores = map(np.concatenate, zip(*found, strict=True))
        keep = suppress(squares, scores)
        squares = squares[keep[scores[keep] >= detector.sure]]
        boxes = squares[:, [0, 1, 0, 1]] + squares[:, 2:3] * (-0.4, -0.45, 0.4, 0.4)
        score.add(boxes, sample.boxes)
    return score
