"""Ctrl-C as a request: work ends between frames, so that every file is closed properly."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_requested = False
_listeners: list[Callable[[], None]] = []


def requested() -> bool:
    """Whether the job should stop."""
    return _requested


def request() -> None:
    """Ask the job to stop."""
    global _requested
    _requested = True
    for listener in _listeners.copy():
        listener()


@contextmanager
def calling(listener: Callable[[], None]) -> Iterator[None]:
    """Within the block, a request also calls `listener`: for code that waits."""
    _listeners.append(listener)
    try:
        if requested():
            listener()
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def on_signals() -> Iterator[None]:
    """Within the block, Ctrl-C and `kill` request a stop; a second one interrupts at once."""
    global _requested

    def handle(*_: object) -> None:
        if requested():
            raise KeyboardInterrupt
        request()

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        _requested = False
        for number, handler in before.items():
            signal.signal(number, handler)
