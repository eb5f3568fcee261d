"""Worker processes on this machine.

Each process is driven by one thread of the parent. `ProcessPoolExecutor` does not fit here: when
one of its workers dies it ends all the others, and their half-finished videos would be lost.
"""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Self

from mxfacelm.jobs.inputs import Task
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.stopping import SIGNALS, Stop
from mxfacelm.jobs.worker import Worker

# Workers are not forked, because a copy of a process that has threads or a GPU can hang.
_SPAWN = multiprocessing.get_context("spawn")
_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


class Pool:
    """A context manager with `size` processes that share the cores. A dead one is replaced."""

    lost: type[Exception] = ChildProcessError

    def __init__(self, size: int, settings: Settings) -> None:
        self.size = size
        threads = max((os.process_cpu_count() or 1) // size, 1)
        self.settings = replace(settings, threads=threads)
        # Numerical libraries read these as they are imported, before any code of ours runs.
        self._variables = [name for name in _THREAD_VARIABLES if name not in os.environ]
        os.environ.update(dict.fromkeys(self._variables, str(threads)))
        # Workers stop when this pipe closes, which also happens if the parent is killed.
        self._stop_reader, self._stop_writer = _SPAWN.Pipe(duplex=False)
        self._processes: dict[int, tuple[BaseProcess, Connection]] = {}  # By their threads' ids.
        self._threads = ThreadPoolExecutor(size, "pool", _block_signals)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Stop the workers and wait for them. After a second Ctrl-C, kill them."""
        self.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if kind is KeyboardInterrupt:
            for process, _pipe in list(self._processes.values()):
                process.kill()
        self._threads.shutdown()
        for _process, pipe in self._processes.values():
            pipe.close()
        for process, _pipe in self._processes.values():
            process.join()
        for name in self._variables:
            del os.environ[name]

    def submit(self, batch: list[Task]) -> Future[list[Outcome]]:
        """Have the next free worker do these tasks."""
        return self._threads.submit(self._exchange, batch)

    def stop(self) -> None:
        """Ask the workers to close their files and return."""
        self._stop_writer.close()

    def _exchange(self, batch: list[Task]) -> list[Outcome]:
        """Send a batch to this thread's process, and wait for the answer."""
        if self._stop_writer.closed:
            return []
        thread = threading.get_ident()
        if thread not in self._processes:
            ours, theirs = _SPAWN.Pipe()
            new = _SPAWN.Process(target=_serve, args=(theirs, self._stop_reader, self.settings))
            new.start()
            theirs.close()
            self._processes[thread] = new, ours
        process, pipe = self._processes[thread]
        try:
            pipe.send(batch)
            answer = pipe.recv()
        except (EOFError, OSError) as error:
            del self._processes[thread]
            pipe.close()
            process.join()
            raise ChildProcessError from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def _block_signals() -> None:
    """Make processes that this thread starts deaf to Ctrl-C and SIGTERM, even while they import."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)


def _serve(parent: Connection, stop_pipe: Connection, settings: Settings) -> None:
    """Be a worker: answer batches until the parent hangs up."""
    for number in SIGNALS:  # The parent gets them too, and passes them on through `stop_pipe`.
        signal.signal(number, signal.SIG_IGN)
    stop = Stop()

    def await_stop() -> None:
        wait([stop_pipe])
        stop.request()

    threading.Thread(target=await_stop, daemon=True).start()
    worker = Worker(settings, stop)
    with suppress(EOFError, ConnectionError):
        while True:
            batch = parent.recv()
            answer: list[Outcome] | Exception
            try:
                answer = list(worker.process_each(batch))
            except Exception as error:
                answer = error
            parent.send(answer)
