"""Worker processes on this machine."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Any

from mxfacelm.jobs import stopping

# Not forked: a copy of a process with threads, or with a GPU, can hang.
_SPAWN = multiprocessing.get_context("spawn")
_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


class Pool:
    """`size` processes that share the cores, and are started again if one of them dies."""

    lost: type[Exception] = BrokenProcessPool

    def __init__(self, size: int) -> None:
        self.size = size
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.threads = max((cores or 1) // size, 1)
        # Numerical libraries read these as they are imported, before any code of ours runs.
        self._unset = [name for name in _THREAD_VARIABLES if name not in os.environ]
        os.environ.update(dict.fromkeys(self._unset, str(self.threads)))
        self._stop = _SPAWN.RawValue(ctypes.c_bool, False)
        self._executor = self._start()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `function` in a worker."""
        with _ctrl_c_held():
            try:
                return self._executor.submit(function, *arguments)
            except BrokenProcessPool:
                self._executor.shutdown()
                self._executor = self._start()
                return self._executor.submit(function, *arguments)

    def stop(self) -> None:
        """Ask the workers to close their files and return."""
        self._stop.value = True

    def close(self) -> None:
        """Stop the workers and wait for them."""
        self.stop()
        self._executor.shutdown(cancel_futures=True)
        for name in self._unset:
            del os.environ[name]

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self.size, _SPAWN, _serve, (self._stop,))


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers started in this block are deaf to Ctrl-C even while they import."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(stop: ctypes.c_bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on, through `stop`
    threading.Thread(target=_follow_parent, args=(stop,), daemon=True).start()


def _follow_parent(stop: ctypes.c_bool) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    while not wait([parent.sentinel], 0.1):
        if stop.value:
            stopping.request()
    os._exit(1)  # the parent was killed, and nobody else would end this process
