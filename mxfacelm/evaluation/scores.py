"""The reports on found faces: which scores their labels allow, and under what names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu, spearmanr

from mxfacelm.evaluation.metrics import auc, point_errors, yaw_bins
from mxfacelm.evaluation.sample import Sample
from mxfacelm.faces import Faces
from mxfacelm.geometry.eyes import SHUT_EYE
from mxfacelm.geometry.layouts import IBUG_68, PARTS
from mxfacelm.geometry.pose import aflw2000_angles

type Scores = dict[str, Any]

REGIONS = {"jaw": (0, 17), "brows": (17, 27), "nose": (27, 36), "eyes": (36, 48), "mouth": (48, 68)}
OPEN_EYE = 0.25
"""The aspect ratio over which a labelled eye counts as open."""
READS_SHUT = 0.15
"""The aspect ratio under which a found eye reads as shut."""


def _mean(values: np.ndarray, axis: int | None = None) -> Any:
    """Return the mean of the values that are not NaN, or NaN if there are none."""
    count = np.isfinite(values).sum(axis)
    return np.nansum(values, axis) / np.where(count, count, np.nan)


def _labels(samples: Sequence[Sample], name: str) -> np.ndarray:
    return np.array([getattr(sample, name) for sample in samples])


def _summary(errors: np.ndarray, faces: Faces, yaw: np.ndarray) -> Scores:
    """Return the usual statistics of the points' errors (N, K)."""
    nme = _mean(errors, 1)
    nme, yaw = nme[np.isfinite(nme)], yaw[np.isfinite(nme)]
    bins, regions = yaw_bins(nme, yaw), REGIONS if faces.layout is IBUG_68 else {}
    return {
        "nme": nme.mean(),
        "deviation": nme.std(),
        "median": np.median(nme),
        "auc": auc(nme),
        "nme by yaw": bins,
        "mean of yaw bins": np.mean(bins),
        "nme by part": {name: _mean(errors[:, a:b]) for name, (a, b) in regions.items()},
        "nme by point": _mean(errors, 0),
    }


def _scores_3d(faces: Faces, errors: np.ndarray, pose: np.ndarray) -> Scores:
    known = np.isfinite(errors)
    scores = _summary(errors, faces, pose[:, 0])
    correlation = spearmanr(faces.confidence[known], errors[known])[0]
    scores["rank correlation of confidence and error"] = correlation
    posed = (np.abs(pose) <= 99).all(1)  # This is the usual protocol on AFLW2000.
    if posed.any():
        miss = np.abs((aflw2000_angles(faces.rotations) - pose + 180) % 360 - 180)[posed].mean(0)
        scores |= {"error in yaw, pitch, roll": miss, "pose error": miss.mean()}
    return scores


def _eye_scores(faces: Faces, samples: Sequence[Sample]) -> Scores:
    """Return the scores that need the eyes of the 68 points."""
    truth, visible = _labels(samples, "points_2d"), _labels(samples, "visible")
    across = truth[:, 36] - truth[:, 45]
    corners = np.linalg.norm(across, axis=-1)[:, None] / 100
    errors = np.linalg.norm(faces.points_2d - truth, axis=-1) / corners
    scores = {"nme by eye corners": _mean(_mean(errors, 1))}
    clear = np.stack([(visible[:, PARTS[eye]] != 0).all(1) for eye in ("right_eye", "left_eye")], 1)
    ratios, reads_shut = IBUG_68.eye_openness(truth), faces.eye_openness < READS_SHUT
    for name, eyes in ("shut", clear & (ratios < SHUT_EYE)), ("open", clear & (ratios > OPEN_EYE)):
        scores[f"{name} eyes"] = int(eyes.sum())
        scores[f"{name} eyes that read as shut"] = 100 * _mean(reads_shut[eyes])
    pupils = np.linalg.norm(faces.pupils - _labels(samples, "pupils"), axis=-1) / corners
    if np.isfinite(pupils).any():
        scores["median pupil error by eye corners"] = np.nanmedian(pupils)
    return scores


def landmark_scores(faces: Faces, samples: Sequence[Sample]) -> tuple[Scores, np.ndarray]:
    """Return the scores of one found face for each sample, and each face's NME (N,).

    The 3-D points' scores are at the top level, and the 2-D points' under "2d". The NME is that of
    the 3-D points where they are labelled.
    """
    pose, visible = _labels(samples, "pose"), _labels(samples, "visible")
    errors = point_errors(faces.points, _labels(samples, "points"))
    errors_2d = point_errors(faces.points_2d, _labels(samples, "points_2d"))
    scores = _scores_3d(faces, errors, pose) if np.isfinite(errors).any() else {}
    if np.isfinite(errors_2d).any():
        scores["2d"] = _summary(errors_2d, faces, pose[:, 0])
        scores["2d"] |= _eye_scores(faces, samples) if faces.layout is IBUG_68 else {}
    seen, hidden = faces.confidence[visible == 1], faces.confidence[visible == 0]
    if seen.size and hidden.size:
        wins = mannwhitneyu(seen.astype(float), hidden.astype(float)).statistic
        scores["auc of confidence for visible points"] = wins / (seen.size * hidden.size)
    nme = _mean(errors, 1)
    return scores, np.where(np.isnan(nme), _mean(errors_2d, 1), nme)


def as_json(value: Any) -> Any:
    """Return scores as JSON values, to three decimals."""
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if np.ndim(value):
        return [as_json(each) for each in value]
    return None if np.isnan(value) else value if isinstance(value, int) else round(float(value), 3)
