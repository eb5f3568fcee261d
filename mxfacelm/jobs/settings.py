"""What a job is asked to do."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Search:
    """Everything that decides which landmarks are found."""

    model: str = "lite"
    detector: str = "lite"
    device: str = "cpu"
    min_face: float | None = None
    max_faces: int | None = None
    boxes: tuple[tuple[float, ...], ...] | None = None
    tracker: str = "flow"
    smooth: bool = True


@dataclass(frozen=True)
class Settings:
    """A job's options. Paths are absolute, so that they mean the same to every worker."""

    output: Path | None
    """The folder for results; None for JSON Lines on standard output."""
    formats: tuple[str, ...] = ("overlay", "json")
    search: Search = Search()
    show: bool = False
    threads: int | None = None
    """For each file; by default all cores for a video, and one for each network."""
    job: bytes = field(default_factory=lambda: os.urandom(8))
    """Tells jobs apart, so that a long-lived worker loads the weights afresh for each."""
