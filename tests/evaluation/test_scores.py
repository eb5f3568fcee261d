from dataclasses import replace

import numpy as np
import pytest

from mxfacelm import Faces
from mxfacelm.evaluation.sample import Sample
from mxfacelm.evaluation.scores import landmark_scores
from mxfacelm.geometry.pose import mean_face

POINTS = (100 * mean_face() / np.ptp(mean_face()[:, 0])).astype(np.float32)
FLAT = POINTS[:, :2]
CORNERS = np.linalg.norm(FLAT[36] - FLAT[45])


def found(points_2d, confidence=None, pupils=None):
    confidence = np.linspace(1, 0, 68) if confidence is None else confidence
    one = np.ones(1)
    return Faces(POINTS[None], one, confidence[None], one.astype(int), points_2d[None], pupils)


def test_2d_points_are_scored_by_the_box_and_by_the_eye_corners():
    scores, nme = landmark_scores(found(FLAT + (3, 4)), [Sample("a", b"", points_2d=FLAT)])
    assert (
        scores["2d"]["nme"] == nme[0] == pytest.approx(500 / np.sqrt(np.ptp(FLAT, axis=0).prod()))
    )
    assert scores["2d"]["nme by eye corners"] == pytest.approx(500 / CORNERS)
    assert "nme" not in scores


def test_unlabelled_points_count_neither_as_errors_nor_towards_the_box():
    labels, wrong = FLAT.copy(), FLAT + (0, 2)
    labels[:17], wrong[:17] = np.nan, 1000
    scores, _ = landmark_scores(found(wrong), [Sample("a", b"", points_2d=labels)])
    assert scores["2d"]["nme"] == pytest.approx(200 / np.sqrt(np.ptp(FLAT[17:], axis=0).prod()))


def test_shut_eyes_pupils_and_visibility_are_scored():
    wink, visible = FLAT.copy(), np.arange(68) < 60
    wink[[37, 38]] = wink[[41, 40]]
    pupils = FLAT[[36, 45]]
    sample = Sample("a", b"", points_2d=wink, pupils=pupils, visible=visible.astype(float))
    scores, _ = landmark_scores(found(wink, pupils=pupils[None] + (0, 1)), [sample])
    assert scores["2d"]["shut eyes"] == 1 and scores["2d"]["shut eyes that read as shut"] == 100
    assert scores["2d"]["median pupil error by eye corners"] == pytest.approx(100 / CORNERS)
    assert scores["auc of confidence for visible points"] == 1
    scores, _ = landmark_scores(found(FLAT), [replace(sample, visible=1 - sample.visible)])
    assert scores["auc of confidence for visible points"] == 0
    assert scores["2d"]["shut eyes"] == 0  # A covered eye is not counted.
