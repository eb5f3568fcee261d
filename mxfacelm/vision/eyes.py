"""The eye stage: a small network looks at each eye closely, to place its lids and its pupil."""

from dataclasses import dataclass
from itertools import batched

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.eyes import HIDDEN_EYE, eye_rois
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import Picture, cut_out, warp
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model

EYES = slice(36, 48)
"""Both eyes' points among the 68."""
LEFT_ORDER = IBUG_68.mirror[42:48] - 36
"""For each point of the left eye, the eye network's point that finds it in the mirrored crop."""
BATCH_FACES = 64
"""The most faces whose eyes run together, so that memory does not grow with the crowd."""


@dataclass(frozen=True)
class Blend:
    """How far the eye network's points replace the main network's."""

    hidden: float = HIDDEN_EYE
    """Up to this mean confidence, an eye keeps the main network's points."""
    visible: float = 0.5
    """The confidence from which the eye network counts in full."""
    place: float = 0.7
    """Its share in the corners and in the middle between the lids. The networks err differently,
    so their mean is better than either."""
    gap: float = 0.9
    """Its share in the gap between the lids, which the main network is too coarse to see."""


BLEND = Blend()


def _mixing(order: np.ndarray) -> np.ndarray:
    """Return the linear maps (2, 13, 19) that join the networks, for a hidden and a visible eye.

    They take the eye network's 7 points, of which `order` picks the lids', and the main network's
    6 in 2-D and 6 in 3-D. They give the 6 in 2-D, the 6 in 3-D and the pupil. The 3-D lids always
    take the 2-D lids' gap, and the pupil of a hidden eye lies in its middle.
    """
    close, pupil, flat, solid = np.split(np.eye(19), [6, 7, 13])
    # `gaps` gives each lid point's offset from the middle between it and the point that it faces.
    gaps = (np.eye(6) - np.eye(6)[[0, 5, 4, 3, 2, 1]]) / 2
    share = BLEND.place * (np.eye(6) - gaps) + BLEND.gap * gaps
    cases = (flat, flat.mean(0)), (flat + share @ (close[order] - flat), pupil)
    maps = [np.vstack([lids, solid + gaps @ (lids - solid), centre]) for lids, centre in cases]
    return np.array(maps, np.float32)


class EyeStage:
    """Runs a model of `nets.lite.EyeNet` on accepted faces."""

    def __init__(self, model: Model) -> None:
        self.graph, self.size = model.graphs["model"], model.size
        self.hidden, visible = np.stack([_mixing(np.arange(6)), _mixing(LEFT_ORDER)], 1)
        self.gain = visible - self.hidden

    def __call__(self, picture: Picture, faces: Faces) -> None:
        """Fill in the pupils of N ≥ 1 faces and, if they have the 68 points, refine their lids."""
        pairs = [eye_rois(points, faces.layout) for points in faces.points]
        parts = [self.locate(picture, each) for each in batched(pairs, BATCH_FACES, strict=False)]
        close = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if faces.layout is not IBUG_68:
            faces.pupils[:] = close[:, :, 6]
            return
        shape = len(pairs), 2, 6, -1
        low, span = BLEND.hidden, BLEND.visible - BLEND.hidden
        weights = ((IBUG_68.eye_confidence(faces.confidence) - low) / span).clip(0, 1)
        flat = faces.points_2d[:, EYES].reshape(shape, copy=False)
        solid = faces.points[:, EYES, :2].reshape(shape, copy=False)
        maps = self.hidden + weights.reshape(-1, 2, 1, 1) * self.gain
        mixed = maps @ np.concatenate([close, flat, solid], 2)
        flat[:], solid[:], faces.pupils[:] = mixed[:, :, :6], mixed[:, :, 6:12], mixed[:, :, 12]

    def locate(self, picture: Picture, pairs: tuple[list[Roi], ...]) -> np.ndarray:
        """Return the eye network's points (N, 2, 7, 2) in pixels, for N pairs of eyes' ROIs."""
        crops = np.empty((2 * len(pairs), self.size, self.size, 3), np.uint8)
        matrices = []
        for i, pair in enumerate(pairs):
            pixels, (right, left) = cut_out(picture, pair, self.size)
            crops[2 * i] = warp(pixels, right, self.size)
            crops[2 * i + 1] = warp(pixels, left, self.size, mirror=True)
            matrices.append([pair[0].matrix(), pair[1].matrix(mirror=True)])
        maps = np.array(matrices, np.float32)
        return self.graph(crops)[0].reshape(-1, 2, 7, 2) @ maps[:, :, :2] + maps[:, :, 2:]
