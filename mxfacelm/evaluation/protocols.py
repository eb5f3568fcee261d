"""Measures models on labelled samples."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from tqdm import tqdm

from mxfacelm.errors import Error
from mxfacelm.evaluation.metrics import DetectionScore, auc, point_errors, yaw_bins
from mxfacelm.evaluation.sample import Sample
from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import iou, tight_boxes
from mxfacelm.geometry.pose import aflw2000_angles
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors import Detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import CascadeLocator, Locator

PARTS = {"jaw": (0, 17), "brows": (17, 27), "nose": (27, 36), "eyes": (36, 48), "mouth": (48, 68)}


def cascade_errors(locator: CascadeLocator, samples: Iterable[Sample]) -> np.ndarray:
    """Each level's errors (3, N, 5) from the data set's own boxes, in percent of box width."""
    errors = []
    for sample in samples:
        x0, y0, x1, y1 = sample.boxes[0]
        box = Roi(*map(float, ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0)))
        points = locator.levels(sample.decode(), [box])[:, 0]
        errors.append(100 * np.linalg.norm(points - sample.points[:, :2], axis=-1) / (x1 - x0))
    return np.stack(errors, 1)


def in_crop(locator: Locator, sample: Sample) -> Faces:
    """The face in the paper's crop, which comes from the true points."""
    return locator(sample.decode(), [Roi.of_points(sample.points)])


def in_image(finder: Finder, sample: Sample) -> Faces:
    """Of the faces found in the whole image, the one on the labelled face (IoU 0.3), if any."""
    faces = finder.find(sample.decode())
    overlap = iou(faces.boxes, tight_boxes(sample.points[None]))[:, 0]
    return faces[overlap >= max(overlap.max(initial=0), 0.3)][:1]


def crop_errors(locator: Locator, samples: Iterable[Sample]) -> np.ndarray:
    """Each point's error (N, K) in percent, by the protocol of the model's own paper."""
    if isinstance(locator, CascadeLocator):
        return cascade_errors(locator, samples)[-1]
    return np.array([point_errors(in_crop(locator, s).points[0], s.points) for s in samples])


def sure_boxes(detector: Detector, image: np.ndarray) -> np.ndarray:
    """The boxes (N, 4) that a detector finds alone, without the face score."""
    return detector.detect(image).boxes()


def detector_score(detector: Detector, samples: Iterable[Sample]) -> DetectionScore:
    """How well a detector does alone."""
    score = DetectionScore()
    for sample in samples:
        score.add(sure_boxes(detector, sample.decode()), sample.boxes)
    return score


def landmark_scores(
    found: Sequence[Faces], samples: Sequence[Sample]
) -> tuple[dict[str, Any], np.ndarray]:
    """Scores over the faces that were found, and each sample's NME: infinite if it was not."""
    hit = np.array([len(faces) == 1 for faces in found])
    if not hit.any():
        raise Error("none of the labelled faces was found")
    faces = sum(found[1:], found[0])
    truth, pose = (
        np.array([s.points for s in samples])[hit],
        np.array([s.pose for s in samples])[hit],
    )
    errors = point_errors(faces.points, truth)
    nme, bins = errors.mean(1), yaw_bins(errors.mean(1), pose[:, 0])
    correlation = spearmanr(faces.confidence.flat, errors.flat)[0]
    scores = {
        "found": 100 * hit.mean(),
        "nme": nme.mean(),
        "deviation": nme.std(),
        "median": np.median(nme),
        "auc": auc(nme),
        "nme by yaw": bins,
        "mean of yaw bins": np.mean(bins),
        "nme by part": {name: errors[:, a:b].mean() for name, (a, b) in PARTS.items()},
        "nme by point": errors.mean(0),
        "rank correlation of confidence and error": correlation,
    }
    posed = (np.abs(pose) <= 99).all(1)  # the usual protocol on AFLW2000
    if posed.any():
        miss = np.abs(
            (aflw2000_angles(faces.rotations)[posed] - pose[posed] + 180) % 360 - 180
        ).mean(0)
        scores |= {"error in yaw, pitch, roll": miss, "pose error": miss.mean()}
    every = np.full(len(samples), np.inf)
    every[hit] = nme
    return scores, every


def _plain(value: Any) -> Any:
    """Scores as JSON values, to three decimals."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if np.ndim(value):
        return [_plain(each) for each in value]
    return None if np.isnan(value) else value if isinstance(value, int) else round(float(value), 3)


def measure(finder: Finder, samples: Sequence[Sample], raw: bool) -> tuple[dict, np.ndarray]:
    """The scores that the samples' labels allow, and each face's error."""
    if not samples:
        raise Error("there are no samples to measure: hold out a larger share")
    labelled = len(samples[0].points)
    locator, each = finder.locator, tqdm(samples, unit="image", disable=None)
    if labelled == 0:
        score, errors = DetectionScore(), np.empty(0)
        for sample in each:
            score.add(finder.find(sample.decode()).boxes, sample.boxes)
        scores: dict[str, Any] = {"recall": score.recall, "false per image": score.false_per_image}
    elif labelled != len(locator.layout):
        raise Error(f"the model gives {len(locator.layout)} points, and the labels have {labelled}")
    elif isinstance(locator, CascadeLocator):
        if raw:
            raise Error("the cascade is measured in its data set's own boxes, so without --raw")
        levels = cascade_errors(locator, each)
        errors = levels[-1].mean(1)
        scores = {
            "error by level": levels.mean((1, 2)),
            "error by point": levels[-1].mean(0),
            "failures": 100 * (levels[-1] > 5).mean(),
        }
    else:
        found = [in_image(finder, sample) if raw else in_crop(locator, sample) for sample in each]
        scores, errors = landmark_scores(found, samples)
    return _plain({"images": len(samples), **scores}), errors
