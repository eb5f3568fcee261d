"""Point layouts: what each of a model's K points means, and what follows from that.

Everything that depends on the number or order of the points is here, so the finder, the trackers
and the drawing code work with any layout.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from mxfacelm.errors import Error
from mxfacelm.geometry.pose import mean_face, similarities
from mxfacelm.geometry.roi import Roi

PARTS: Mapping[str, slice] = MappingProxyType(
    {
        "jaw": slice(0, 17),
        "right_eyebrow": slice(17, 22),
        "left_eyebrow": slice(22, 27),
        "nose": slice(27, 36),
        "nose_bridge": slice(27, 31),
        "nostrils": slice(31, 36),
        "right_eye": slice(36, 42),
        "left_eye": slice(42, 48),
        "mouth": slice(48, 68),
        "outer_lips": slice(48, 60),
        "inner_lips": slice(60, 68),
    }
)
"""Slices of the 68 points. Left and right are the person's own, so `right_eye` is on the left of
a picture that is not mirrored."""


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """An ordered set of K landmarks.

    This class knows its points only by their `template`. It finds a face's ROI, roll and five
    points by fitting the template to the face in 3-D, or in 2-D if it has no depth. The
    two standard layouts override that with direct rules that need x and y only.
    """

    name: str
    mirror: np.ndarray
    """(K,): the index of each point's partner on the other side of the face."""
    template: np.ndarray
    """(K, 3): the mean shape, in the coordinates of `pose.mean_face()`."""
    rigid: slice | list[int] = field(default_factory=lambda: slice(None))
    """The points that the head's pose is fitted to."""
    contours: Sequence[Sequence[int]] = ()
    """The lines to draw, each as the indices of its points."""
    motion_groups: Sequence[Sequence[int]] = ()
    """The points that move together, and so are smoothed together. Each is in one group."""

    @staticmethod
    def custom(mirror: ArrayLike, template: ArrayLike) -> Layout:
        """Return a layout of K ≥ 3 points from their partners (K,) and mean shape (K, 3)."""
        try:
            partners, shape = np.array(mirror), np.array(template, float)
        except (TypeError, ValueError) as error:
            raise Error("a layout's mirror pairs and template must be lists of numbers") from error
        if partners.ndim != 1 or shape.shape != (len(partners), 3) or not np.isfinite(shape).all():
            raise Error("a layout needs a mirror partner and a finite x, y and z for each point")
        if len(shape) < 3 or np.linalg.matrix_rank(shape - shape.mean(0), rtol=1e-3) < 2:
            raise Error("a layout needs at least three points that are not on one line")
        if partners.dtype.kind not in "iu" or (np.argsort(partners) != partners).any():
            raise Error("in a layout, each point must be the mirror partner of its own partner")
        nearest = np.linalg.norm(shape[:, None] - mean_face(), axis=2).argmin(1)
        groups = [np.flatnonzero(np.isin(nearest, g)).tolist() for g in IBUG_68.motion_groups]
        return Layout("custom", partners, shape, motion_groups=[g for g in groups if g])

    @staticmethod
    @cache
    def of_size(count: int) -> Layout:
        """Return the standard layout of 68 or 5 points, or else one whose template is all NaN."""
        unknown = Layout("unknown", np.arange(count), np.full((count, 3), np.nan))
        return {68: IBUG_68, 5: FIVE_POINTS}.get(count, unknown)

    def __len__(self) -> int:
        return len(self.mirror)

    def __repr__(self) -> str:
        return f"Layout({self.name!r}, {len(self)} points)"

    def mirrored(self, points: np.ndarray) -> np.ndarray:
        """Return crop coordinates (..., K, D) as labelled in the crop's mirror image."""
        result = points.take(self.mirror, -2)
        result[..., 0] *= -1
        return result

    def fitted_mean_face(self, points: np.ndarray) -> np.ndarray:
        """Return the 68-point mean face (..., 68, D), placed on the points (..., K, D)."""
        axes = 2 if np.isnan(points[..., 2:]).all() else 3
        scale, rotation, shift = similarities(self.template[:, :axes], points[..., :axes])
        placed = np.full((*points.shape[:-2], 68, points.shape[-1]), np.nan)
        turned = mean_face()[:, :axes] @ rotation.mT
        placed[..., :axes] = scale[..., None, None] * turned + shift[..., None, :]
        return placed

    @cached_property
    def extent(self) -> float:
        """The longer side of the points' box on a frontal face, over that of the 68 points."""
        return float(np.ptp(self.template[:, :2], 0).max() / np.ptp(mean_face()[:, :2], 0).max())

    def roll(self, points: np.ndarray) -> float:
        """Return the clockwise lean, in radians, of the line from the mouth up to the eyes.

        Unlike the line between the eyes, this line keeps its length in profile.
        """
        return IBUG_68.roll(self.fitted_mean_face(points))

    def upright_roi(self, points: np.ndarray) -> Roi:
        """Return the ROI in which the face with these points (K, D) stands upright."""
        return IBUG_68.upright_roi(self.fitted_mean_face(points))

    def five_points(self, points: np.ndarray) -> np.ndarray:
        """Return the eye centres, nose tip and mouth corners (..., 5, D) of points (..., K, D)."""
        return IBUG_68.five_points(self.fitted_mean_face(points))

    def five_points_2d(self, points: np.ndarray, points_2d: np.ndarray) -> np.ndarray:
        """Return the five points (..., 5, 2), from whichever of the two sets gives them best."""
        return self.five_points(points)[..., :2]

    def eye_openness(self, points: np.ndarray) -> np.ndarray:
        """Return the eye aspect ratios (N, 2) of points (N, K, 2); NaN without known eyelids."""
        return np.full((len(points), 2), np.nan, np.float32)

    def eye_confidence(self, confidence: np.ndarray) -> np.ndarray:
        """Return each eye's mean confidence (N, 2), given the points' (N, K); NaN without lids."""
        return np.full((len(confidence), 2), np.nan, np.float32)

    def mouth_openness(self, points: np.ndarray) -> np.ndarray:
        """Return the lips' gap over the mouth's width (N,); NaN without known inner lips."""
        return np.full(len(points), np.nan, np.float32)


def _lean(eye: list[float], other_eye: list[float], lip: list[float], other: list[float]) -> float:
    """Return the clockwise lean of the line from between two lip points to between the eyes."""
    across = eye[0] + other_eye[0] - lip[0] - other[0]
    return math.atan2(across, lip[1] + other[1] - eye[1] - other_eye[1])


def _lengths(points: np.ndarray, starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
    """Return the distances between pairs of the points (N, K, 2), shaped (N, *starts.shape)."""
    offsets = points[:, np.array(starts)] - points[:, np.array(ends)]
    return np.linalg.norm(offsets, axis=-1)


class _Standard(Layout):
    """A layout that has the five points among its own, and so needs no depth."""

    def __reduce__(self) -> str:
        return self.name.upper()  # pickled by its name in this module, so that it stays unique

    def five_points_2d(self, points: np.ndarray, points_2d: np.ndarray) -> np.ndarray:
        return self.five_points(points_2d)


class _Ibug68(_Standard):
    _CORNERS = np.array([36, 45, 48, 54])
    _FIVE, _FIVE_STARTS = np.r_[36:48, 30, 48, 54], np.array([0, 6, 12, 13, 14])
    _FIVE_COUNTS = np.array([[6], [6], [1], [1], [1]], np.float32)

    def roll(self, points: np.ndarray) -> float:
        return _lean(*points.take(self._CORNERS, 0).tolist())

    def upright_roi(self, points: np.ndarray) -> Roi:
        return Roi.of_points(points, self.roll(points))

    def five_points(self, points: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(points.take(self._FIVE, -2), self._FIVE_STARTS, -2)
        return sums / self._FIVE_COUNTS

    def eye_openness(self, points: np.ndarray) -> np.ndarray:
        # Soukupová and Čech (2016), equation 1.
        heights = _lengths(points, [[37, 38], [43, 44]], [[41, 40], [47, 46]]).mean(-1)
        return heights / _lengths(points, [36, 42], [39, 45]).clip(1e-6)

    def eye_confidence(self, confidence: np.ndarray) -> np.ndarray:
        return confidence[:, 36:48].reshape(-1, 2, 6).sum(2) / 6

    def mouth_openness(self, points: np.ndarray) -> np.ndarray:
        return _lengths(points, 62, 66) / _lengths(points, 48, 54).clip(1e-6)


class _FivePoints(_Standard):
    # Medians over the training faces, in units of the distance from the eyes to the mouth.
    _ROI_DROP, _ROI_SIDE = 0.17, 2.6

    def roll(self, points: np.ndarray) -> float:
        eye, other_eye, _, lip, other_lip = points.tolist()
        return _lean(eye, other_eye, lip, other_lip)

    def upright_roi(self, points: np.ndarray) -> Roi:
        down = points[3:, :2].mean(0) - points[:2, :2].mean(0)
        x, y = (points[:, :2].mean(0) + self._ROI_DROP * down).tolist()
        return Roi(x, y, self._ROI_SIDE * float(np.linalg.norm(down)), self.roll(points))

    def five_points(self, points: np.ndarray) -> np.ndarray:
        return points


IBUG_68: Layout = _Ibug68(
    "ibug_68",
    mirror=np.r_[
        16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
        54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
    ],
    template=mean_face(),
    # The top of the jaw line, the nose and the eyes' corners, which no expression moves.
    rigid=[0, 1, 2, 14, 15, 16, *range(27, 36), 36, 39, 42, 45],
    contours=(
        range(17), range(17, 22), range(22, 27), range(27, 31), range(31, 36),
        [*range(36, 42), 36], [*range(42, 48), 42], [*range(48, 60), 48], [*range(60, 68), 60],
    ),
    # The lids and lips have their own groups, so that a blink or a word is not averaged away.
    motion_groups=(
        range(17), range(17, 22), range(22, 27), range(27, 36), (36, 39, 42, 45),
        (37, 38), (43, 44), (40, 41, 46, 47), (48, 54, 60, 64),
        (49, 50, 51, 52, 53, 61, 62, 63), (55, 56, 57, 58, 59, 65, 66, 67),
    ),
)  # fmt: skip
"""The 68 points of 300-W, 300W-LP and dlib."""

FIVE_POINTS: Layout = _FivePoints(
    "five_points",
    mirror=np.array([1, 0, 2, 4, 3]),
    template=IBUG_68.five_points(mean_face()),
    motion_groups=[range(5)],
)
"""The cascade's points: the eye centres, the nose tip and the mouth corners, from left to right."""
