"""The 2-D head, the eye stage and custom layouts, on models made from the bundled `lite`."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm.geometry.eyes import eye_rois
from mxfacelm.geometry.layouts import IBUG_68, Layout
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.landmarker import TRACKERS
from mxfacelm.runtime import store
from mxfacelm.runtime.model import Model
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import make_locator

LITE, DETECTOR = store.load("lite"), make_detector(store.load("detector"))
ASTRONAUT = scenes.photo("astronaut")[:256, 96:352]
TILTED = cv2.warpAffine(ASTRONAUT, cv2.getRotationMatrix2D((128, 128), 25, 1), (256, 256))
SHUT = np.float32([(-0.25, 0), (-0.1, 0), (0.1, 0), (0.25, 0), (0.1, 0), (-0.1, 0), (0.12, 0.05)])
"""A shut right eye in its crop, with the pupil towards the nose."""


class ShutEyes:
    """An eye model's graph that sees every eye shut, and remembers its inputs."""

    def __init__(self):
        self.batches = []

    def __call__(self, crops):
        self.batches.append(crops)
        return [np.tile(SHUT, (len(crops), 1, 1))]


def finder(change=lambda *outputs: outputs, eyes=None, layout=None, min_score=None):
    """Return a finder whose network gives `change` of `lite`'s points, confidence and score."""
    model = replace(
        LITE,
        graphs={"model": lambda crops: list(change(*LITE.graphs["model"](crops)[:3]))},
        eyes=eyes and Model("eyes", 40, {"model": eyes}),
        layout=layout,
    )
    return Finder(DETECTOR, make_locator(model), min_face=50, min_score=min_score)


def last_of_three(finder, kind, image=TILTED):
    tracker = TRACKERS[kind](finder)
    return [tracker.update(np.roll(image, 4 * i - 8, 1)) for i in range(3)][-1]


@pytest.mark.parametrize("kind", TRACKERS)
def test_without_the_heads_2d_points_are_x_and_y_and_pupils_are_nan(kind):
    faces = last_of_three(finder(), kind)
    assert np.array_equal(faces.points_2d, faces.points[..., :2]) and len(faces) == 1
    assert np.isnan(faces.pupils).all()


@pytest.mark.parametrize("kind", TRACKERS)
def test_2d_points_come_from_their_own_head(kind):
    def shrunk(points, confidence, score):  # to half the size about the nose
        return points, confidence, score, (points[..., :2] + points[:, 30:31, :2]) / 2

    faces = last_of_three(finder(shrunk), kind)
    expected = (faces.points[..., :2] + faces.points[:, 30:31, :2]) / 2
    assert len(faces) == 1 and faces.points_2d == pytest.approx(expected, abs=0.3)
    assert faces.points_2d.flags.c_contiguous and faces.points_2d.dtype == np.float32


@pytest.mark.parametrize("kind", TRACKERS)
def test_the_eye_network_shuts_both_sets_of_lids_and_places_the_pupils(kind):
    plain, faces = last_of_three(finder(), kind), last_of_three(finder(eyes=ShutEyes()), kind)
    assert plain.eye_openness.min() > 0.2 and faces.eye_openness.max() < 0.06
    assert IBUG_68.eye_openness(faces.points[..., :2]).max() < 0.06
    assert faces.points_2d[0] == pytest.approx(plain.points_2d[0], abs=5)
    right, left = eye_rois(plain.points[0], IBUG_68)
    expected = np.array([right.to_picture(SHUT[6]), left.to_picture(SHUT[6] * (-1, 1))])
    assert faces.pupils[0] == pytest.approx(expected, abs=1)


def test_the_eye_network_sees_right_eyes_and_mirrored_left_ones_in_one_batch():
    eyes, image = ShutEyes(), np.hstack([TILTED, ASTRONAUT])
    finder(eyes=eyes).find(image)
    (batch,) = eyes.batches
    rois = [roi for points in finder().find(image).points for roi in eye_rois(points, IBUG_68)]
    expected = np.array([crop(image, roi, 40) for roi in rois])
    expected[1::2] = expected[1::2, :, ::-1]
    assert len(batch) == 4 and np.abs(batch.astype(int) - expected).mean() < 0.5


def test_a_hidden_eye_keeps_the_main_networks_lids():
    def left_eye_hidden(points, confidence, score):
        confidence[:, 42:48] = -6
        return points, confidence, score

    locator, rois = finder(left_eye_hidden, ShutEyes()).locator, [Roi(128, 128, 120)]
    plain = locator.locate(ASTRONAUT, rois)
    faces = locator.finish(ASTRONAUT, plain[0])
    assert faces.eye_openness[0, 0] < 0.06
    assert faces.points_2d[0, 42:48] == pytest.approx(plain.points_2d[0, 42:48], abs=1e-3)
    assert faces.pupils[0, 1] == pytest.approx(faces.five_points[0, 1], abs=1e-3)


def test_a_half_hidden_face_is_followed():
    def masked(points, confidence, score):
        confidence[:, :17] = confidence[:, 29:36] = confidence[:, 48:] = -6
        return points, confidence, score

    half = finder(masked)
    assert half.find(ASTRONAUT).confidence.mean() < 0.4
    assert last_of_three(half, "flow", ASTRONAUT).ids.tolist() == [0]


@pytest.mark.parametrize("kind", TRACKERS)
@pytest.mark.parametrize(
    ("score", "min_score", "count"), [(0.3, None, 0), (0.3, 0.2, 1), (0.8, None, 1), (0.8, 0.9, 0)]
)
def test_min_score_decides_which_faces_are_reported(kind, score, min_score, count):
    def capped(points, confidence, logit):
        return points, confidence, np.minimum(logit, math.log(score / (1 - score)))

    assert len(last_of_three(finder(capped, min_score=min_score), kind, ASTRONAUT)) == count


@pytest.mark.parametrize("depth", [1, 0])
@pytest.mark.parametrize("kind", TRACKERS)
def test_a_custom_layout_runs_through_detection_and_tracking(kind, depth):
    chosen = [8, 45, 36, 30, 54, 48, 27]
    layout = Layout.custom([0, 2, 1, 3, 5, 4, 6], IBUG_68.template[chosen])

    def seven(points, confidence, score):
        return points[:, chosen] * np.float32([1, 1, depth]), confidence[:, chosen], score

    faces = last_of_three(finder(seven, ShutEyes(), layout), kind)
    whole = last_of_three(finder(eyes=ShutEyes()), kind)
    assert faces.layout is layout and faces.ids.tolist() == [0]
    assert faces.points_2d == pytest.approx(whole.points_2d[:, chosen], abs=4)
    assert faces.pupils == pytest.approx(whole.pupils, abs=5)
    assert np.isnan(faces.points[..., 2]).all() == (not depth)
