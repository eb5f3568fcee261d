"""Who decides that an ROI holds a face: the locator's face score, or else the detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors import Detections, Detector


class Verifier(Protocol):
    """Decides which ROIs hold faces."""

    min_detector_score: float
    """A detection under this score, after `Locator.confirmed`, is not a face."""
    judges_crops: bool
    """Whether it tells an upright face from any other crop, so that wild guesses can be tried."""

    def crop_scores(self, faces: Faces) -> np.ndarray:
        """Return the face scores (N,), or ones if the locator has none."""

    def scored(self, faces: Faces, detector_scores: np.ndarray) -> Faces:
        """Return the faces with the scores that users see."""

    def propose(self, picture: Picture, expected: Sequence[Roi]) -> Detections:
        """Return an ROI and a detector's score for each face that a tracker expects."""


class FaceScoreVerifier:
    """Relies on the locator's face score, so weak detections are tried and tracking needs none."""

    min_detector_score = 0.0
    judges_crops = True

    def crop_scores(self, faces: Faces) -> np.ndarray:
        return faces.scores

    def scored(self, faces: Faces, detector_scores: np.ndarray) -> Faces:
        return faces

    def propose(self, picture: Picture, expected: Sequence[Roi]) -> Detections:
        return Detections(list(expected), np.ones(len(expected), np.float32))


class DetectorVerifier:
    """Relies on the detector, for a locator that would find points in anything."""

    judges_crops = False

    def __init__(self, detector: Detector, min_score: float | None) -> None:
        self.detector = detector
        self.min_detector_score = detector.threshold if min_score is None else min_score

    def crop_scores(self, faces: Faces) -> np.ndarray:
        return np.ones(len(faces), np.float32)

    def scored(self, faces: Faces, detector_scores: np.ndarray) -> Faces:
        return replace(faces, scores=detector_scores)

    def propose(self, picture: Picture, expected: Sequence[Roi]) -> Detections:
        near = [self.detector.near(picture, roi) for roi in expected]
        rois = [found.rois[0] if found else roi for found, roi in zip(near, expected, strict=True)]
        return Detections(rois, np.array([found.scores.max(initial=0) for found in near]))
