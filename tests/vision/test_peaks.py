"""Score maps with clear peaks confirm a face of which the detector is unsure."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm.geometry.roi import Roi
from mxfacelm.landmarker import TRACKERS
from mxfacelm.runtime import store
from mxfacelm.vision.detectors import Detections, Detector, PyramidLevel, make_detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import make_locator

HOURGLASS, DETECTOR = store.load("hourglass"), make_detector(store.load("detector"))
ASTRONAUT = scenes.photo("astronaut")[:256, 96:352]
FACE = DETECTOR.detect(ASTRONAUT).rois[0]
BACKGROUND = Roi(40, 60, 70)


class Fixed(Detector):
    """Gives the same ROIs and score for every picture of the photo's size."""

    threshold = DETECTOR.threshold

    def __init__(self, rois, score):
        self.found = Detections(rois, np.full(len(rois), score, np.float32))

    def pyramid(self, shape, min_face):
        found = self.found if shape == ASTRONAUT.shape else self.found.take([])
        return [PyramidLevel(lambda picture: found, 1)]


def test_a_weak_detection_is_kept_on_a_face_and_dropped_beside_it():
    faces = Finder(Fixed([FACE, BACKGROUND], 0.5), make_locator(HOURGLASS)).find(ASTRONAUT)
    assert len(faces) == 1
    assert faces.layout.upright_roi(faces.points[0]).distance(FACE) < 0.2
    assert faces.scores.dtype == np.float32
    assert faces.scores[0] >= DETECTOR.threshold


@pytest.mark.parametrize(("score", "count"), [(0.5, 0), (0.8, 1)])
def test_low_peaks_leave_the_decision_to_the_detector(score, count):
    graph = HOURGLASS.graphs["model"]
    unsure = replace(HOURGLASS, graphs={"model": lambda crops: [graph(crops)[0] - 4]})
    faces = Finder(Fixed([FACE], score), make_locator(unsure)).find(ASTRONAUT)
    assert faces.scores == pytest.approx([score] * count, abs=1e-3)


@pytest.mark.parametrize("kind", TRACKERS)
def test_a_confirmed_face_is_in_every_frame_of_a_video(kind):
    tracker = TRACKERS[kind](Finder(Fixed([FACE], 0.5), make_locator(HOURGLASS)))
    assert [len(tracker.update(ASTRONAUT, frame / 25)) for frame in range(12)] == [1] * 12
