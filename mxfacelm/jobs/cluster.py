"""Workers on a Dask cluster, which see the inputs and the output folder at the same paths."""

import logging
import os
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Self

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from mxfacelm.errors import Error
from mxfacelm.jobs.inputs import Task
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.stopping import Stop
from mxfacelm.jobs.worker import Worker

_SMALLEST_SIZE = 64
"""Batches are queued as if for this many cores, so that a cluster that adapts to its load grows."""


class Cluster:
    """A connection to a scheduler, as a context manager. Dask reassigns a lost worker's tasks."""

    lost: type[Exception] = KilledWorker

    def __init__(self, address: str, settings: Settings) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Faults get our own line.
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Error(f"no Dask scheduler answers at {address}") from error
        self.settings = replace(settings, threads=1)  # Dask runs a task on each core.
        self.size = max(sum(self._client.nthreads().values()), _SMALLEST_SIZE)
        self._job = f"mxfacelm-{os.urandom(8).hex()}"
        self._client.register_plugin(_JobPlugin(self.settings), self._job)
        self._executor = self._client.get_executor(pure=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Free the job's models on the workers, and leave the cluster running."""
        with closing(self._client), suppress(Exception):  # The scheduler may be gone by now.
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._job)

    def submit(self, batch: list[Task]) -> Future[list[Outcome]]:
        """Have any worker do these tasks."""
        return self._executor.submit(_process_batch, self._job, batch)

    def stop(self) -> None:
        """Withdraw the batches that have not started. The others run to their end, unreported."""
        self._executor.shutdown(wait=False)


class _JobPlugin(WorkerPlugin):
    """Keeps a job's `Worker` in each of Dask's processes, also in those that join later."""

    def __init__(self, settings: Settings) -> None:
        self.worker = Worker(settings, Stop())


def _process_batch(job: str, batch: list[Task]) -> list[Outcome]:
    plugin: Any = get_worker().plugins[job]
    return list(plugin.worker.process_each(batch))
