"""Giving frames their numbers and times."""

from dataclasses import dataclass

MAX_SETBACK = 0.5
"""Seconds by which timestamps may run backwards before they count as a new recording's."""


@dataclass
class Clock:
    """Counts frames in the order of display, and gives each a time later than the one before."""

    tick: float
    """The seconds in one unit of the stream's timestamps."""
    rate: float
    """Frames a second, for frames without a usable timestamp."""
    origin: float
    """The timestamp, in seconds, at which the clock reads 0."""
    index: int = -1
    """The number of the latest frame."""
    time: float = 0.0
    """The time of the latest frame, in seconds."""

    def advance(self, timestamp: int | None) -> tuple[int, float]:
        """Count the next frame, and return its number and time."""
        previous = self.time if self.index >= 0 else -1 / self.rate
        self.index += 1
        stated = None if timestamp is None else timestamp * self.tick - self.origin
        if stated is not None and stated > previous:
            self.time = max(stated, 0.0)
        else:
            self.time = previous + 1 / self.rate
            if stated is not None and stated < self.time - MAX_SETBACK:
                self.origin += stated - self.time
        return self.index, self.time
