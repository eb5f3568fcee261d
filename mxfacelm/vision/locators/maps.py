"""Runs the networks of Hoang et al., which give a score map for each point."""

from functools import cache

import cv2
import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.vision.locators.crops import CropLocator, Prediction
from mxfacelm.vision.odds import log_odds, sigmoid

CLEAR = 0.8
"""The `Locator.clarity` that about 3 in 100 false detections reach, in held-out scenes."""
CLEAR_WEIGHT = 4
"""The weight of the clarity's log odds above that, beside those of the detector's score."""


@cache
def _bicubic(side: int, fine: int) -> np.ndarray:
    """Return the matrix (fine, side) that resizes one axis."""
    return cv2.resize(np.eye(side, dtype=np.float32), (side, fine), interpolation=cv2.INTER_CUBIC)


def peaks(maps: np.ndarray, fine: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """Return the places (M, 2), in crop coordinates, and heights (M,) of the peaks of M maps.

    The maps (M, S, S) are resized bicubically to `fine` pixels, but only around their maxima.
    """
    count, side, _ = maps.shape
    reach = min(-(-fine // side) + 1, fine // 2)
    coarse = np.array(np.divmod(maps.reshape(count, -1).argmax(1), side))
    first = ((coarse + 0.5) * fine / side - reach).astype(int).clip(0, fine - 2 * reach)
    rows, columns = _bicubic(side, fine)[first[..., None] + np.arange(2 * reach)]
    window = (rows @ maps @ columns.transpose(0, 2, 1)).reshape(count, -1)
    y, x = first + np.divmod(window.argmax(1), 2 * reach)
    return (np.stack([x, y], 1) + 0.5) / fine - 0.5, window.max(1)


class MapsLocator(CropLocator):
    """Puts each point at the peak of its map. It gives no depth and no face score."""

    misfits = (1.0,)

    def predict(self, crops: np.ndarray) -> Prediction:
        shape = len(crops), len(self.layout)
        maps = self.graph(crops)[0][:, : shape[1]]
        xy, height = peaks(maps.reshape(-1, *maps.shape[2:]))
        points = np.full((*shape, 3), np.nan, np.float32)
        points[..., :2] = xy.reshape(*shape, 2)
        confidence = sigmoid(height) if self.model.logits else height.clip(0, 1)
        scores = np.full(len(crops), np.nan, np.float32)
        return Prediction(points, confidence.reshape(shape), scores)

    def confirmed(self, faces: Faces, detector_scores: np.ndarray) -> np.ndarray:
        """Low peaks never count against a face, as a briefly trained network has no others."""
        excess = np.maximum(log_odds(self.clarity(faces)) - log_odds(CLEAR), 0, dtype=np.float32)
        raised = sigmoid(log_odds(detector_scores) + CLEAR_WEIGHT * excess)
        return np.maximum(detector_scores, raised)
