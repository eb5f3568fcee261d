from dataclasses import replace

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Faces, Landmarker
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.tracking.smoothing import Smoother, stacked, unstacked

POINTS = (500 * IBUG_68.template).astype(np.float32)
SIDE = IBUG_68.upright_roi(POINTS).side


def face(points=POINTS):
    pupils = IBUG_68.five_points(POINTS)[None, :2, :2]
    return Faces(points[None], np.ones(1), np.ones((1, 68)), np.arange(1), pupils=pupils)


def smoothed(frames, elapsed=1 / 30):
    smoother = Smoother(IBUG_68)
    return [unstacked(smoother(stacked(f)[0], SIDE, elapsed)[None], f, f.ids) for f in frames]


@pytest.mark.parametrize("elapsed", [1 / 30, 1 / 60])
@pytest.mark.parametrize("eyes", [[0], [0, 1]], ids=["wink", "blink"])
def test_a_three_frame_blink_keeps_its_full_depth(eyes, elapsed):
    upper, lower = np.array([[[37, 38], [43, 44]], [[41, 40], [47, 46]]])[:, eyes]
    frames = []
    for closed in 0, 0, 0.85, 1, 0.6, 0:
        points = POINTS.copy()
        points[upper] += closed * (POINTS[lower] - POINTS[upper])
        frames.append(face(points))
    for measured, result in zip(frames, smoothed(frames, elapsed), strict=True):
        assert result.eye_openness == pytest.approx(measured.eye_openness, abs=0.01)
        assert result.points[..., :2] == pytest.approx(measured.points[..., :2], abs=0.002 * SIDE)


def test_the_pupils_jump_at_once():
    jump = np.float32([0.01 * SIDE, 0])  # about 8° of gaze
    after = replace(face(), pupils=face().pupils + jump)
    assert smoothed([face(), after])[1].pupils == pytest.approx(after.pupils, abs=0.0003 * SIDE)


def test_unknown_pupils_spoil_nothing_else():
    result = smoothed([replace(face(), pupils=None)] * 3)[-1]
    assert np.isnan(result.pupils).all()
    assert result.points_2d[0] == pytest.approx(POINTS[:, :2])


def test_smoothing_follows_the_clock():
    frames = [face(), face(POINTS + np.float32([0.1, 0, 0]))]
    soon, late = (smoothed(frames, t)[1].points[0, 0, 0] - POINTS[0, 0] for t in (0.01, 3))
    assert soon < 0.01 and late > 0.09


@pytest.mark.parametrize("name", ["points", "points_2d"])
def test_smoothing_cuts_jitter_and_does_not_lag(name):
    image, landmarker = scenes.photo("astronaut")[:256, :384], Landmarker(max_faces=1)

    def points(frames, smooth):
        tracker = landmarker.tracker(smooth=smooth)
        return np.array([getattr(tracker.update(frame), name)[0] for frame in frames])

    steady, raw = (scenes.jitter(points(scenes.noisy(image, 40), s)[10:]) for s in (True, False))
    assert steady < min(raw / 3, 0.02)  # percent of the face's size
    steady, raw = (points(scenes.panning(image, 20), s)[5:] for s in (True, False))
    assert abs((steady - raw)[..., 0].mean()) < 0.005 * scenes.face_size(raw[0])
