"""What became of one input."""

from dataclasses import dataclass
from typing import Literal

type Status = Literal["done", "finished before", "ignored", "failed", "interrupted"]


@dataclass(frozen=True)
class Outcome:
    """A worker's answer to a task."""

    status: Status
    message: str = ""
    """One line for the user, if there is something to say."""
    frames: int = 0
    """The number of frames that were processed. A photo counts as one."""
    frames_with_faces: int = 0
    lines: bytes = b""
    """JSON records that another process made for the command's standard output."""
