from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Landmarker

SIZE = (400, 200)
FRAME = scenes.scene(SIZE, [(1, 120, 100, 100)])


@pytest.mark.parametrize(("smooth", "fewest", "most"), [(True, 4, 6), (False, 30, 30)])
def test_a_still_face_is_located_a_few_times_a_second_unless_smoothing_is_off(smooth, fewest, most):
    landmarker = Landmarker(max_faces=1)
    tracker, locator = landmarker.tracker(smooth=smooth), landmarker.finder.locator
    tracker.update(FRAME)
    locator.graph = Mock(wraps=locator.graph)
    assert all(len(tracker.update(frame)) == 1 for frame in scenes.noisy(FRAME, 30, sigma=2))
    assert fewest <= locator.graph.call_count <= most


def test_a_change_in_one_eye_has_the_face_located_at_once():
    tracker = Landmarker().tracker()
    x, y = [tracker.update(FRAME) for _ in range(2)][-1].pupils[0, 0].round().astype(int)
    assert tracker.tracks[0].held
    wink = FRAME.copy()
    wink[y - 3 : y + 3, x - 6 : x + 6] = FRAME[y + 15, x]
    tracker.update(wink)
    assert not tracker.tracks[0].held


def test_a_still_face_keeps_its_results_beside_a_moving_one_whatever_the_caller_does():
    tracker, kept = Landmarker().tracker(), []
    for i in range(4):
        faces = tracker.update(scenes.scene(SIZE, [(1, 100, 100, 90), (0, 280 + 4 * i, 100, 70)]))
        kept.append(faces[0])
        assert faces.boxes[1, 0] > 200 and np.isfinite(faces.pupils).all()
        faces.points[:], faces.confidence[:], faces.scores[:], faces.pupils[:] = 0, 0, 0, 0
    for name in "points", "points_2d", "pupils", "confidence", "scores":
        assert getattr(kept[-1], name) == pytest.approx(getattr(kept[0], name), abs=1e-3)


def test_a_very_dark_face_is_found_and_a_lit_one_on_black_is_left_as_it_is():
    landmarker = Landmarker()
    expected = landmarker.tracker().update(FRAME).points
    assert landmarker.tracker().update(FRAME // 24).points == pytest.approx(expected, abs=8)
    stage = np.pad(FRAME, [(0, 300), (0, 400), (0, 0)])
    assert landmarker.tracker().update(stage).points == pytest.approx(expected, abs=3)
