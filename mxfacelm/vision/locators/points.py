"""Runs `lite` and `accurate`, whose graphs give the points themselves."""

import numpy as np

from mxfacelm.vision.locators.crops import CropLocator, Prediction
from mxfacelm.vision.odds import sigmoid


class PointsLocator(CropLocator):
    """Reads the outputs of `nets.lite.LiteLandmarks`, with or without its 2-D head."""

    has_face_score = True
    misfits = (2.0, 2.0)

    def predict(self, crops: np.ndarray) -> Prediction:
        points, confidence, scores, *points_2d = self.graph(crops)
        z = points[..., 2]  # exactly 0 from a network whose training data had no depth
        z -= z.sum(1, keepdims=True) / len(self.layout) if z.any() else np.nan
        return Prediction(points, sigmoid(confidence), sigmoid(scores[:, 0]), *points_2d)
