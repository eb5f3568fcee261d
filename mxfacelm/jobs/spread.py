"""Handing tasks to workers, a few batches at a time, so that memory does not grow with the job."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from itertools import batched, groupby
from typing import Protocol

from mxfacelm.errors import Error
from mxfacelm.jobs.inputs import Task
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.stopping import Stop
from mxfacelm.jobs.worker import Worker
from mxfacelm.outputs.jsonl import to_stdout

_PHOTOS_PER_BATCH = 16
"""One message to a worker costs about as much as a small photo. A video goes alone."""
_BATCHES_PER_WORKER = 3
"""So many are handed out ahead, so that no worker waits for its next."""
_POLL_SECONDS = 0.1


class Workers(Protocol):
    """A local pool, or a cluster."""

    size: int
    """The number of batches that can run at once."""
    settings: Settings
    """The job's settings, with each worker's share of the cores."""
    lost: type[Exception]
    """What a future raises if its worker died."""

    def submit(self, batch: list[Task]) -> Future[list[Outcome]]: ...
    def stop(self) -> None: ...


def spread(items: Iterable[Task | Outcome], workers: Workers, stop: Stop) -> Iterator[Outcome]:
    """Yield the outcomes as they arrive, or for standard output in the order of the inputs."""
    ordered = workers.settings.output is None
    here = Worker(workers.settings, stop, to_stdout)
    running: dict[Future[list[Outcome]], list[Task]] = {}
    to_retry: deque[Task] = deque()

    def first_done(futures: list[Future[list[Outcome]]]) -> Future[list[Outcome]]:
        while True:
            if stop.requested:
                workers.stop()
            if done := wait(futures, _POLL_SECONDS, FIRST_COMPLETED).done:
                return done.pop()

    def outcomes(future: Future[list[Outcome]]) -> list[Outcome]:
        try:
            return future.result()
        except CancelledError as error:
            if stop.requested:
                return []
            raise Error("lost the cluster; the same command will go on from here") from error

    def retry() -> Iterator[Outcome]:
        """Run a dead worker's tasks one by one, so that only the one that killed it fails."""
        while to_retry and not stop.requested:
            task = to_retry.popleft()
            try:
                yield from outcomes(first_done([workers.submit([task])]))
            except workers.lost:
                yield Outcome("failed", f"{task.label}: its worker died, maybe for lack of memory")

    def collect(leave: int) -> Iterator[Outcome]:
        """Wait until only `leave` batches are running."""
        while len(running) > (0 if to_retry else leave):
            future = first_done(list(running)[: 1 if ordered else None])
            batch = running.pop(future)
            try:
                yield from outcomes(future)
            except workers.lost:
                to_retry.extend(batch)
                if ordered:
                    yield from retry()
        yield from retry()  # Nothing else runs now, in case the cause was a lack of memory.

    for batch in _batches(items):
        if stop.requested:
            break
        if isinstance(batch, Outcome):
            yield batch
        elif ordered and not batch[0].looks_like_photo:  # A video's lines are streamed from here.
            yield from collect(0)
            yield from here.process_each(batch)
        else:
            running[workers.submit(batch)] = batch
            yield from collect(_BATCHES_PER_WORKER * workers.size)
    yield from collect(0)


def _batches(items: Iterable[Task | Outcome]) -> Iterator[list[Task] | Outcome]:
    for are_photos, group in groupby(items, lambda i: isinstance(i, Task) and i.looks_like_photo):
        for batch in batched(group, _PHOTOS_PER_BATCH if are_photos else 1, strict=False):
            first = batch[0]
            yield first if isinstance(first, Outcome) else [t for t in batch if isinstance(t, Task)]
