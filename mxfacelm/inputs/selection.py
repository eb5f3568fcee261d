"""Which frames of a video the caller wants."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

from mxfacelm.errors import Error

ROUNDING = 1e-6
"""Seconds by which a frame's time may fall short of a limit and still count as reaching it."""


@dataclass(frozen=True)
class Selection:
    """The frames with `start <= time < end`, in seconds, whose number is a multiple of `every`."""

    start: float = 0.0
    end: float = math.inf
    every: int = 1

    @classmethod
    def checked(cls, start: float | None, end: float | None, every: int) -> Self:
        """Make a selection from a user's arguments, or raise `Error`."""
        start, end = 0.0 if start is None else start, math.inf if end is None else end
        if not isinstance(start, Real) or not 0 <= float(start) < math.inf:
            raise Error(f"the start is a number of seconds from 0 up, not {start!r}")
        if not isinstance(end, Real) or not float(end) > float(start):
            raise Error(f"the end is a number of seconds after the start, not {end!r}")
        if not isinstance(every, Integral) or int(every) < 1:
            raise Error(f"the step between frames is a whole number from 1 up, not {every!r}")
        return cls(float(start), float(end), int(every))

    def has_begun(self, time: float) -> bool:
        """Tell whether `time` is at or after the start."""
        return time >= self.start - ROUNDING

    def is_over(self, time: float) -> bool:
        """Tell whether `time` is at or after the end."""
        return time >= self.end - ROUNDING

    def wants(self, index: int, time: float) -> bool:
        """Tell whether the frame with this number and time is selected."""
        return index % self.every == 0 and self.has_begun(time) and not self.is_over(time)

    def count(self, total: int, rate: float) -> int:
        """Return how many of `total` frames are selected, if they come at `rate` a second."""
        first = math.ceil((self.start - ROUNDING) * rate)
        stop = math.ceil(min((self.end - ROUNDING) * rate, total))
        return len(range(first + -first % self.every, stop, self.every))
