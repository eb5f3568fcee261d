"""Training data: the validation split, decoded pictures, and the order of batches."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.random import Generator

from mxfacelm.evaluation.sample import Sample

CACHE_BYTES = 6 << 30

Arrays = tuple[np.ndarray, ...]


class Sampler(Protocol):
    """Makes one training example at a time, as the arrays that a loss takes."""

    def __len__(self) -> int:
        """The examples in one pass over the data."""

    def __call__(self, index: int, rng: Generator) -> Arrays:
        """A random version of example `index`."""


def split(samples: Sequence[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    """Training and validation samples. A sample's side depends on its group's name alone."""
    sides: tuple[list[Sample], list[Sample]] = [], []
    for sample in samples:
        sides[zlib.crc32((sample.group or sample.name).encode()) / 2**32 < share].append(sample)
    return sides


class Pictures:
    """Decodes samples, and keeps as many as fit in `CACHE_BYTES`."""

    def __init__(self) -> None:
        self._kept: dict[Sample, np.ndarray] = {}
        self._bytes = 0

    def __getitem__(self, sample: Sample) -> np.ndarray:
        image = self._kept.get(sample)
        if image is None:
            image = sample.decode()
            if self._bytes < CACHE_BYTES:
                self._kept[sample] = image
                self._bytes += image.nbytes
        return image


@lru_cache(maxsize=4)
def _shuffled(length: int, seed: int, lap: int) -> np.ndarray:
    return np.random.default_rng([seed, lap]).permutation(length)


def make_batch(sampler: Sampler, positions: range, seed: int) -> Arrays:
    """The examples at these positions of an endless, shuffled stream.

    A position and the seed fix an example, so a resumed or spread run sees what a plain one would.
    """
    examples = []
    for position in positions:
        lap, offset = divmod(position, len(sampler))
        index = _shuffled(len(sampler), seed, lap)[offset]
        examples.append(sampler(index, np.random.default_rng([seed, lap, offset + 1])))
    return tuple(np.stack(arrays) for arrays in zip(*examples, strict=True))
