"""Locators: given squares around faces, they find the points."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import cv2
import numpy as np

from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.geometry import MIRROR_68, Picture, crop, from_crop, mirrored
from mxfacelm.runtime.model import Model

BATCH_PIXELS = 32 * 96 * 96
"""Crops run together up to this many pixels, so that memory does not grow with the crowd."""


class Locator(Protocol):
    num_points: int
    robust: bool
    """Whether it gives a face score, and gains from a second look at an upright crop."""

    def __call__(self, picture: Picture, squares: np.ndarray, quick: bool = False) -> Faces:
        """The faces in N ≥ 1 squares (N, 4) of the paper's crop. Scores are NaN unless robust.

        With `quick`, a model that averages each face with its mirror image does not.
        """


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


class CropLocator:
    """A 68-point network that sees one crop of each face."""

    num_points = 68
    robust = False

    def __init__(self, model: Model) -> None:
        self.model = model
        self.graph = model.graphs["model"]

    def predict(self, crops: np.ndarray) -> list[np.ndarray]:
        """Points (N, 68, 3) in crop coordinates, their confidence (N, 68), and scores (N,)."""
        raise NotImplementedError

    def _averaged(self, crops: np.ndarray) -> list[np.ndarray]:
        n = len(crops)
        points, confidence, scores = self.predict(np.concatenate([crops, crops[:, :, ::-1]]))
        return [
            (points[:n] + mirrored(points[n:])) / 2,
            (confidence[:n] + confidence[n:, MIRROR_68]) / 2,
            (scores[:n] + scores[n:]) / 2,
        ]

    def __call__(self, picture: Picture, squares: np.ndarray, quick: bool = False) -> Faces:
        size = self.model.size
        batch = max(BATCH_PIXELS // size**2, 1)
        if len(squares) > batch:
            parts = [
                self(picture, squares[i : i + batch], quick) for i in range(0, len(squares), batch)
            ]
            return sum(parts[1:], parts[0]).numbered()
        crops = np.array([crop(picture, square, size) for square in squares])
        predict = self._averaged if self.model.mirror and not quick else self.predict
        points, confidence, scores = predict(crops)
        for i, square in enumerate(squares):
            points[i] = from_crop(points[i], square)
        return Faces(points, scores, confidence, np.arange(len(squares)))


class PointsLocator(CropLocator):
    """`lite` and `accurate`, which decode inside the graph."""

    robust = True

    def predict(self, crops: np.ndarray) -> list[np.ndarray]:
        points, confidence, scores = self.graph(crops)
        z = points[..., 2]  # exactly 0 from a network whose training data had no depth
        z -= z.sum(1, keepdims=True) / 68 if z.any() else np.nan
        return [points, sigmoid(confidence), sigmoid(scores[:, 0])]


@cache
def _bicubic(side: int, fine: int) -> np.ndarray:
    """The matrix (fine, side) that resizes one axis."""
    return cv2.resize(np.eye(side, dtype=np.float32), (side, fine), interpolation=cv2.INTER_CUBIC)


def peaks(maps: np.ndarray, fine: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """The argmax (M, 2), in crop coordinates, and the maximum (M,) of maps (M, S, S) resized
    bicubically to `fine` pixels. Only the surroundings of each map's own argmax are resized.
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
    """Hoang et al.'s networks: each point is the maximum of its score map."""

    def predict(self, crops: np.ndarray) -> list[np.ndarray]:
        maps = self.graph(crops)[0][:, :68]
        xy, height = peaks(maps.reshape(-1, *maps.shape[2:]))
        points = np.full((len(crops), 68, 3), np.nan, np.float32)
        points[..., :2] = xy.reshape(-1, 68, 2)
        confidence = sigmoid(height) if self.model.logits else height.clip(0, 1)
        return [points, confidence.reshape(-1, 68), points[:, 0, 2].copy()]


def make_locator(model: Model) -> Locator:
    """The locator that reads this kind of model."""
    from mxfacelm.vision.cascade import CascadeLocator

    kinds: dict[str, Callable[[Model], Locator]]
    kinds = {"points": PointsLocator, "maps": MapsLocator, "cascade": CascadeLocator}
    if model.kind not in kinds:
        raise Error("this model is a face detector, and gives no landmarks")
    return kinds[model.kind](model)
