"""The order of the examples, and the loaders that make batches ahead of the training loop."""

from collections.abc import Generator, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import lru_cache, partial

import cv2
import numpy as np

from mxfacelm.training.data import CACHE_BYTES, Arrays, Pictures, Sampler

_sampler: Sampler
"""In a loader process, the sampler that it was started with."""


@lru_cache(maxsize=4)
def _shuffled(length: int, seed: int, lap: int) -> np.ndarray:
    return np.random.default_rng([seed, lap]).permutation(length)


def make_batch(sampler: Sampler, positions: range, seed: int) -> Arrays:
    """Return the examples at these positions of an endless, shuffled stream.

    A position and the seed fix an example. A run that is resumed, or spread over machines,
    therefore sees the same examples as a plain one.
    """
    examples = []
    for position in positions:
        lap, offset = divmod(position, len(sampler))
        index = int(_shuffled(len(sampler), seed, lap)[offset])
        examples.append(sampler(index, np.random.default_rng([seed, lap, offset + 1])))
    return tuple(np.stack(arrays) for arrays in zip(*examples, strict=True))


def _start_loader(sampler: Sampler, processes: int) -> None:
    global _sampler
    _sampler, Pictures.budget = sampler, CACHE_BYTES // processes
    cv2.setNumThreads(1)


def _load(positions: range, seed: int) -> Arrays:
    return make_batch(_sampler, positions, seed)


def batches(
    sampler: Sampler, steps: Iterable[range], seed: int, processes: int
) -> Generator[Arrays]:
    """Yield the batch at each step's positions, made by this many processes or else by a thread."""
    if processes:
        with ProcessPoolExecutor(processes, None, _start_loader, (sampler, processes)) as pool:
            yield from pool.map(partial(_load, seed=seed), steps, buffersize=2 * processes)
    else:
        with ThreadPoolExecutor(1) as thread:
            yield from thread.map(partial(make_batch, sampler, seed=seed), steps, buffersize=2)
