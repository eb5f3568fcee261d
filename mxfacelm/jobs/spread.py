"""Handing tasks to workers, a few batches at a time, so that memory does not grow with the job."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from typing import Any, Protocol

from mxfacelm.errors import Error
from mxfacelm.jobs import stopping
from mxfacelm.jobs.inputs import Task
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.work import Watch, process

BATCH = 16
"""Photos in one message to a worker. A video goes alone."""


class Workers(Protocol):
    """A local pool, or a cluster."""

    size: int
    """How many batches can run at once."""
    threads: int
    """The cores that each may use."""
    lost: type[Exception]
    """What a future raises if its worker died."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...


def process_each(
    items: Iterable[Task | Outcome], settings: Settings, watch: Watch = iter
) -> Iterator[Outcome]:
    """Do the tasks here, in order, until a stop is requested."""
    for item in items:
        if stopping.requested():
            return
        yield process(item, settings, watch) if isinstance(item, Task) else item


def spread(
    items: Iterable[Task | Outcome], settings: Settings, workers: Workers
) -> Iterator[Outcome]:
    """The outcomes as they arrive. Standard output keeps the order of the inputs."""
    ordered = settings.output is None
    running: dict[Future[list[Outcome]], list[Task]] = {}
    suspects: deque[Task] = deque()

    def first_done(futures: list[Future[list[Outcome]]]) -> Future[list[Outcome]]:
        while not (done := wait(futures, 0.1, FIRST_COMPLETED).done):
            if stopping.requested():
                workers.stop()
        return done.pop()

    def collect(leave: int) -> Iterator[Outcome]:
        while len(running) > (0 if suspects else leave):
            future = first_done(list(running)[: 1 if ordered else None])
            batch = running.pop(future)
            try:
                yield from _result(future)
            except workers.lost:
                suspects.extend(batch)
        # A death takes innocent tasks with it. Alone, only the guilty one dies again.
        while suspects and not stopping.requested():
            task = suspects.popleft()
            try:
                yield from _result(first_done([workers.submit(_process_batch, [task], settings)]))
            except workers.lost:
                yield Outcome("failed", f"{task.label}: its worker died, maybe for lack of memory")

    for batch in _batches(items):
        if stopping.requested():
            break
        if isinstance(batch, Outcome):
            yield batch
        elif ordered and not batch[0].looks_like_photo:  # a video's lines are streamed from here
            yield from collect(0)
            yield from process_each(batch, settings)
        else:
            running[workers.submit(_process_batch, batch, settings)] = batch
            yield from collect(3 * workers.size)
    yield from collect(0)


def _process_batch(batch: list[Task], settings: Settings) -> list[Outcome]:
    return list(process_each(batch, settings))


def _result(future: Future[list[Outcome]]) -> list[Outcome]:
    try:
        return future.result()
    except CancelledError as error:
        if stopping.requested():
            return []
        raise Error("lost the cluster; the same command will go on from here") from error


def _batches(items: Iterable[Task | Outcome]) -> Iterator[list[Task] | Outcome]:
    photos: list[Task] = []
    for item in items:
        is_photo = isinstance(item, Task) and item.looks_like_photo
        if photos and (len(photos) == BATCH or not is_photo):
            yield photos
            photos = []
        if isinstance(item, Outcome):
            yield item
        elif is_photo:
            photos.append(item)
        else:
            yield [item]
    if photos:
        yield photos
