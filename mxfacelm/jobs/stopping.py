"""Ctrl-C and SIGTERM as a request: work ends between frames, so every file is closed properly."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)

_REPEAT_SECONDS = 0.25
"""Signals this close together count as one. `timeout` signals both a process and its group."""


class Stop:
    """A request to stop one job. Any thread or signal handler may make it."""

    def __init__(self) -> None:
        self.requested = False
        self._requested_at = 0.0
        self._listeners: list[Callable[[], None]] = []

    def request(self) -> None:
        """Ask the job to stop."""
        if not self.requested:
            self.requested, self._requested_at = True, time.monotonic()
            for listener in self._listeners.copy():
                listener()

    @contextmanager
    def calling(self, listener: Callable[[], None]) -> Iterator[None]:
        """Within the block, a request also calls `listener`, which can wake code that waits."""
        self._listeners.append(listener)
        try:
            if self.requested:
                listener()
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Within the block, a signal makes the request, and a later one interrupts at once."""

        def handle(*_: object) -> None:
            if self.requested and time.monotonic() - self._requested_at > _REPEAT_SECONDS:
                raise KeyboardInterrupt
            self.request()

        in_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, handle) for number in SIGNALS if in_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
