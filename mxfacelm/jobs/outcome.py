"""What became of one input."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["done", "finished before", "ignored", "failed", "interrupted"]


@dataclass(frozen=True)
class Outcome:
    """A worker's answer to a task."""

    status: Status
    message: str = ""
    """One line for the user, if there is something to say."""
    frames: int = 0
    """How many were written; a photo is one."""
    frames_with_faces: int = 0
    lines: bytes = b""
    """A photo's record, when results go to standard output."""
