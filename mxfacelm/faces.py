"""The result type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mxfacelm.errors import Error
from mxfacelm.geometry import pose
from mxfacelm.geometry.boxes import tight_boxes
from mxfacelm.geometry.layouts import IBUG_68, Layout

_ARRAYS = ("points", "scores", "confidence", "ids", "points_2d", "pupils")
_DERIVED: Any = None  # the default of a field that `__post_init__` fills in


@dataclass(frozen=True, eq=False, repr=False)
class Faces:
    """The N faces of one picture, where N may be 0. What a model cannot give is NaN.

    Coordinates are pixels of the picture as displayed, with (0, 0) at the centre of its top-left
    pixel. z is in the same pixels, grows away from the camera, and has mean 0 in each face.
    Wherever there are two eyes, the eye of points 36 to 41 (the person's right) comes first.
    """

    points: np.ndarray
    """(N, K, 3): x, y and z of the 3-D points, whose jaw line follows the jaw even where hidden."""
    scores: np.ndarray
    """(N,): the probability that this is a face."""
    confidence: np.ndarray
    """(N, K): the probability that the point is visible and within 5% of the face's size."""
    ids: np.ndarray
    """(N,): integers that last from frame to frame in a video."""
    points_2d: np.ndarray = _DERIVED
    """(N, K, 2), C-contiguous float32: the points of 300-W and dlib, whose jaw line follows the
    visible outline. By default they are x and y of `points`."""
    pupils: np.ndarray = _DERIVED
    """(N, 2, 2): x and y of the centre of each iris. By default they are NaN."""
    layout: Layout = _DERIVED
    """What the K points are. By default it is the standard layout with that many points."""

    def __post_init__(self) -> None:
        shape = self.points.shape
        if not (
            shape[2:] == (3,)
            and self.confidence.shape == shape[:2]
            and self.scores.shape == self.ids.shape == shape[:1]
        ):
            raise ValueError("Faces needs points (N, K, 3), confidence (N, K), scores and ids (N,)")
        fields = self.__dict__  # a frozen dataclass refuses plain assignment
        flat = self.points[..., :2] if self.points_2d is None else self.points_2d
        fields["points_2d"] = np.ascontiguousarray(flat, np.float32)
        if self.pupils is None:
            fields["pupils"] = np.full((shape[0], 2, 2), np.nan, np.float32)
        if self.layout is None:
            fields["layout"] = Layout.of_size(shape[1])
        if not (
            self.points_2d.shape == (shape[0], len(self.layout), 2) == (*shape[:2], 2)
            and self.pupils.shape == (shape[0], 2, 2)
        ):
            raise ValueError("Faces needs points_2d (N, K, 2), pupils (N, 2, 2) and a layout of K")

    @classmethod
    def empty(cls, layout: Layout | int = IBUG_68) -> Faces:
        """Return a result without faces, for a layout or a number of points."""
        layout = layout if isinstance(layout, Layout) else Layout.of_size(layout)
        points = np.empty((0, len(layout), 3), np.float32)
        return cls(points, points[:, 0, 0], points[..., 0], np.empty(0, int), layout=layout)

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 4): x0, y0, x1, y1 of the tight box of `points`."""
        return tight_boxes(self.points)

    @cached_property
    def five_points(self) -> np.ndarray:
        """(N, 5, 2): the eye centres, the nose tip and the mouth corners, as ArcFace takes them."""
        return self.layout.five_points_2d(self.points, self.points_2d).astype(np.float32)

    @cached_property
    def eye_openness(self) -> np.ndarray:
        """(N, 2): each eye's aspect ratio (Soukupová and Čech): about 0.3 if open, 0 if shut."""
        return self.layout.eye_openness(self.points_2d)

    @cached_property
    def mouth_openness(self) -> np.ndarray:
        """(N,): the gap between the middles of the inner lips, over the mouth's width."""
        return self.layout.mouth_openness(self.points_2d)

    @cached_property
    def rotations(self) -> np.ndarray:
        """(N, 3, 3): the rotation that turns a frontal, upright head into each head."""
        return pose.rotations(*self._rigid_points()).astype(np.float32)

    @cached_property
    def pose(self) -> np.ndarray:
        """(N, 3): yaw, pitch and roll in degrees; `rotations` is Ry(yaw)·Rx(−pitch)·Rz(roll)."""
        return pose.head_angles(self.rotations)

    def positions(self, focal_length: float, centre: ArrayLike) -> np.ndarray:
        """Return the middle of each face (N, 3) in the camera's axes, in millimetres.

        `focal_length` is in pixels, and `centre` is the x and y at which the optical axis meets the
        picture. Each face is taken to have the size of an average adult's.
        """
        try:
            camera = np.array([focal_length, *np.asarray(centre)], float)
        except TypeError, ValueError:
            camera = np.empty(0)
        if camera.shape != (3,) or not np.isfinite(camera).all() or camera[0] <= 0:
            raise Error("positions needs a focal length above 0 and a centre (x, y), in pixels")
        return pose.head_positions(*self._rigid_points(), camera[0], camera[1:])

    def _rigid_points(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the points that expressions don't move: the mean face's, and these faces'."""
        return self.layout.template[self.layout.rigid], self.points[:, self.layout.rigid]

    def __repr__(self) -> str:
        ids = np.array2string(self.ids, separator=", ", threshold=8, formatter={"all": str})
        count = f"{len(self)} face{'s' * (len(self) != 1)}"
        return f"Faces({count}, {len(self.layout)} points, ids={ids})"

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: Any) -> Faces:
        """Select faces by index, slice, mask or list. The result keeps its first axis."""
        if isinstance(which, int | np.integer):
            which = [which]
        selected: dict[str, Any] = {name: getattr(self, name)[which] for name in _ARRAYS}
        return Faces(**selected, layout=self.layout)

    def __iter__(self) -> Iterator[Faces]:
        return (self[i] for i in range(len(self)))

    def __add__(self, other: Faces) -> Faces:
        """Return the faces of both results."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _ARRAYS
        }
        return Faces(**joined, layout=self.layout if len(self) else other.layout)

    def numbered(self, first: int = 0) -> Faces:
        """Return the same faces with ids counted up from `first`."""
        return replace(self, ids=np.arange(first, first + len(self)))


def gathered(picks: Sequence[tuple[Faces, int]]) -> Faces:
    """Return N ≥ 1 faces, each given as a result and an index into it, as one result.

    If they are the whole of one result already, that result itself is returned.
    """
    first = picks[0][0]
    if list(picks) == [(first, i) for i in range(len(first))]:
        return first
    rows: dict[str, Any] = {
        name: np.array([getattr(faces, name)[i] for faces, i in picks]) for name in _ARRAYS
    }
    return Faces(**rows, layout=first.layout)


def checked_faces(faces: object) -> Faces:
    """Return a caller's argument if it is a `Faces`, and raise `Error` if not."""
    if not isinstance(faces, Faces):
        raise Error(f"expected the Faces that detect returns, not {type(faces).__name__}")
    return faces
