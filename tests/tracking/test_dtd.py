"""The rules of Cai et al.'s framework, with a detector that can be made to miss."""

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Landmarker
from mxfacelm.tracking.dtd import THRESHOLDS


class Watched:
    """A DTD tracker on the cascade, whose local detection always fails."""

    def __init__(self):
        landmarker = Landmarker("cascade", min_face=60)
        self.tracker, self.global_detections = landmarker.tracker("dtd"), 0
        finder, find = landmarker.finder, landmarker.finder.find
        near = finder.detector.near
        finder.detector.near = lambda picture, roi: near(picture, roi).take([])

        def counted(picture):
            self.global_detections += 1
            return find(picture)

        finder.find = counted

    def see(self, x):
        return self.tracker.update(scenes.scene((480, 240), [(1, x, 120, 90)]))


def test_a_failed_validation_keeps_the_estimated_box():
    watched = Watched()
    results = [watched.see(150 + 6 * i) for i in range(6)]
    assert watched.global_detections == 1
    assert [faces.ids.tolist() for faces in results] == [[0]] * 6
    assert (results[-1].points - results[0].points)[0, :, :2].mean(0) == pytest.approx(
        (30, 0), abs=3
    )


def test_failed_flow_restarts_global_detection():
    watched = Watched()
    watched.see(150)
    watched.see(150)
    assert watched.global_detections == 1
    assert len(watched.tracker.update(np.zeros((240, 480, 3), np.uint8))) == 0
    assert watched.global_detections == 2
    assert watched.see(350).points[0, :, 0].mean() == pytest.approx(350, abs=8)


def test_many_failed_validations_restart_global_detection_under_the_same_id():
    watched = Watched()
    for _ in range(THRESHOLDS.max_failed_validations + 1):
        watched.see(150)
    assert watched.global_detections == 1
    assert watched.see(150).ids.tolist() == [0] and watched.global_detections == 2
