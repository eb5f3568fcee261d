"""Workers on a Dask cluster, which see the inputs and the output folder at the same paths."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from distributed import Client, KilledWorker

from mxfacelm.errors import Error


class Cluster:
    """A connection to a scheduler, which gives a lost worker's tasks to the others."""

    lost: type[Exception] = KilledWorker
    threads = 1  # Dask runs a task on each core

    def __init__(self, address: str) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # faults get our one line
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Error(f"no Dask scheduler answers at {address}") from error
        self._executor = self._client.get_executor(pure=False)
        # Enough to keep it busy, and for a cluster that adapts to its load to grow.
        self.size = max(sum(self._client.nthreads().values()), 64)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `function` on a worker."""
        return self._executor.submit(function, *arguments)

    def stop(self) -> None:
        """Withdraw the tasks that have not started. The others run to their end, unreported."""
        self._executor.shutdown(wait=False)

    def close(self) -> None:
        """Leave the cluster, which goes on running."""
        self._client.close()
