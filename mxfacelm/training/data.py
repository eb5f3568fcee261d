"""Training data: views of record sets, the validation split, and decoded pictures."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

CACHE_BYTES = 6 << 30
"""The most memory that a sampler spends on decoded pictures, over all its processes."""

type Arrays = tuple[np.ndarray, ...]


class Sampler(Protocol):
    """Makes one training example at a time. Its first array is the network's input."""

    def __len__(self) -> int:
        """Return the number of examples in one pass over the data."""

    def __call__(self, index: int, rng: Generator) -> Arrays:
        """Return a random version of example `index`, as the arrays that the objective takes."""


class Samples(Sequence[Sample]):
    """Some of the samples of one or more record sets. They are read when they are asked for."""

    def __init__(self, *sets: Sequence[Sample], indices: np.ndarray | None = None) -> None:
        self.sets = sets
        self._starts = np.cumsum([0, *map(len, sets)])
        self._indices = np.arange(self._starts[-1]) if indices is None else indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        position = self._indices[index]
        which = self._starts.searchsorted(position, "right") - 1
        return self.sets[which][int(position - self._starts[which])]

    def partition(self, test: Callable[[Sample], Any]) -> tuple[Self, Self]:
        """Return the samples that fail the test, and those that pass it."""
        passes = np.fromiter((bool(test(sample)) for sample in self), bool, len(self))
        return (
            type(self)(*self.sets, indices=self._indices[~passes]),
            type(self)(*self.sets, indices=self._indices[passes]),
        )

    def with_points(self, count: int) -> Self:
        """Return the samples that have `count` points. Scenes, which have only boxes, have 0."""
        return self.partition(lambda sample: len(sample.points) == count)[1]

    def faces(self, count: int) -> Self:
        """Return the faces that have `count` points, of which there must be some."""
        if not (faces := self.with_points(count)):
            raise Error(f"this recipe needs faces labelled with {count} points, and there are none")
        return faces

    def whole_faces(self, count: int) -> Self:
        """Return the faces that have x and y for all `count` points. There must be some."""
        return self.partition(lambda sample: np.isfinite(sample.xy).all())[1].faces(count)


def split(samples: Samples, share: float) -> tuple[Samples, Samples]:
    """Return the training and validation samples. A sample's side depends on its group alone."""
    return samples.partition(lambda s: zlib.crc32((s.group or s.name).encode()) / 2**32 < share)


def source_of(sample: Sample) -> str:
    """Return the name of the file or folder that a sample came from."""
    return sample.name.split("/")[0]


def face_weight(sample: Sample, source_weights: Mapping[str, float]) -> float:
    """Return how often to draw a face: by its source, and up to twice as often in profile."""
    ears = sample.points[16] - sample.points[0] if len(sample.points) == 68 else np.array([1, 0, 0])
    turn = np.nan_to_num(abs(ears[2]) / (np.linalg.norm(ears) + 1e-9))
    return source_weights.get(source_of(sample), 1) * (1 + turn**2)


class WeightedChoice:
    """Draws indices with chances in proportion to their weights."""

    def __init__(self, weights: Sequence[float]) -> None:
        self._sums = np.cumsum(weights)
        if not self._sums[-1] > 0:
            raise Error("`source_weights` gives every face a weight of 0")

    def __call__(self, rng: Generator) -> int:
        return int(self._sums.searchsorted(rng.random() * self._sums[-1], "right"))


class Pictures:
    """The decoded pictures of some samples, by index. It keeps as many as fit in its `budget`."""

    budget = CACHE_BYTES

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._kept: dict[int, np.ndarray] = {}
        self._bytes = 0

    def __getitem__(self, index: int) -> np.ndarray:
        image = self._kept.get(index)
        if image is None:
            image = self._samples[index].decode()
            if self._bytes < self.budget:
                self._kept[index] = image
                self._bytes += image.nbytes
        return image
