"""The ways in which a model is shown labelled samples in order to be measured."""

from collections.abc import Iterable, Sequence

import numpy as np
from tqdm import tqdm

from mxfacelm.errors import Error
from mxfacelm.evaluation.metrics import DetectionScore, point_errors
from mxfacelm.evaluation.sample import Sample
from mxfacelm.evaluation.scores import Scores, as_json, landmark_scores
from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import iou, tight_boxes
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors import Detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import CascadeLocator, Locator

SAME_FACE = 0.3
"""The IoU from which a found face counts as the labelled one."""


def cascade_errors(locator: CascadeLocator, samples: Iterable[Sample]) -> np.ndarray:
    """Return each level's errors (3, N, 5) in the samples' boxes, in percent of their width."""
    errors = []
    for sample in samples:
        if not len(sample.boxes):
            raise Error(f"{sample.name}: the cascade is measured in a box, and this face has none")
        x0, y0, x1, y1 = sample.boxes[0].tolist()
        points = locator.levels(sample.decode(), [Roi((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0)])
        errors.append(100 * np.linalg.norm(points[:, 0] - sample.xy, axis=-1) / (x1 - x0))
    return np.stack(errors, 1)


def in_crop(locator: Locator, sample: Sample) -> Faces:
    """Return the face in the paper's crop, which the true points give.

    The points of another layout need not span the face, so they give its upright ROI instead.
    """
    if locator.layout is IBUG_68:
        known = sample.xy[np.isfinite(sample.xy[:, 0])]
        return locator(sample.decode(), [Roi.of_points(known)])
    return locator(sample.decode(), [locator.layout.upright_roi(sample.points)])


def in_image(finder: Finder, sample: Sample) -> Faces:
    """Search the whole image, and return the face that lies on the labelled one, if any does."""
    faces, labelled = finder.find(sample.decode()), np.isfinite(sample.xy[:, 0])
    overlap = iou(tight_boxes(faces.points[:, labelled]), tight_boxes(sample.xy[None, labelled]))
    return faces[overlap[:, 0] >= overlap.max(initial=SAME_FACE)][:1]


def crop_errors(locator: Locator, samples: Iterable[Sample]) -> np.ndarray:
    """Return each point's error (N, K) in percent, by the protocol of the model's own paper."""
    if isinstance(locator, CascadeLocator):
        return cascade_errors(locator, samples)[-1]
    return np.array([point_errors(in_crop(locator, s).points[0], s.xy) for s in samples])


def detector_score(detector: Detector, samples: Iterable[Sample]) -> DetectionScore:
    """Return how well a detector does by itself, without the face score."""
    score = DetectionScore()
    for sample in samples:
        score.add(detector.detect(sample.decode()).boxes(), sample.boxes)
    return score


def found_scores(found: Sequence[Faces], samples: Sequence[Sample]) -> tuple[Scores, np.ndarray]:
    """Return the scores over the faces that were found, and each sample's NME.

    `found` has one face or none for each sample. The NME of a missed face is infinite.
    """
    hits = [index for index, faces in enumerate(found) if len(faces)]
    if not hits:
        raise Error("none of the labelled faces was found")
    every = np.full(len(samples), np.inf)
    scores, every[hits] = landmark_scores(sum(found[1:], found[0]), [samples[i] for i in hits])
    return {"found": 100 * len(hits) / len(samples), **scores}, every


def measure(finder: Finder, samples: Sequence[Sample], raw: bool) -> tuple[Scores, np.ndarray]:
    """Return the scores that the samples' labels allow, as JSON values, and each face's error.

    Faces are searched for in their whole images if `raw` is set, and otherwise given their crops.
    Points other than the standard 68 imply no crop, so their faces are always searched for.
    """
    if not samples:
        raise Error("there are no samples to measure: hold out a larger share")
    labelled = len(samples[0].points)
    locator, each = finder.locator, tqdm(samples, unit="image", disable=None)
    if labelled == 0:
        score, errors = DetectionScore(), np.empty(0)
        for sample in each:
            score.add(finder.find(sample.decode()).boxes, sample.boxes)
        scores: Scores = {"recall": score.recall, "false per image": score.false_per_image}
    elif labelled != len(locator.layout):
        raise Error(f"the model gives {len(locator.layout)} points, and the labels have {labelled}")
    elif isinstance(locator, CascadeLocator):
        if raw:
            raise Error("the cascade is measured in its data set's own boxes, not in whole images")
        levels = cascade_errors(locator, each)
        errors = levels[-1].mean(1)
        scores = {
            "error by level": levels.mean((1, 2)),
            "error by point": levels[-1].mean(0),
            "failures": 100 * (levels[-1] > 5).mean(),
        }
    else:
        search = raw or locator.layout is not IBUG_68
        found = [in_image(finder, s) if search else in_crop(locator, s) for s in each]
        scores, errors = found_scores(found, samples)
    return as_json({"images": len(samples), **scores}), errors
