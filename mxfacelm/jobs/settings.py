"""What a job is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from mxfacelm.outputs.formats import Style


@dataclass(frozen=True)
class Search:
    """The options that decide which landmarks are found in a picture. See `Landmarker`."""

    model: str = "lite"
    detector: str = "lite"
    device: str = "cpu"
    min_face: float | None = None
    max_faces: int | None = None
    min_score: float | None = None
    boxes: tuple[tuple[float, ...], ...] | None = None


@dataclass(frozen=True)
class Tracking:
    """The options for following faces through a video. See `Landmarker.tracker`."""

    tracker: str = "flow"
    smooth: bool = True


@dataclass(frozen=True)
class Excerpt:
    """Which frames of a video are used. By default, all of them. Times are in seconds."""

    start: float | None = None
    end: float | None = None
    every: int = 1


@dataclass(frozen=True)
class Settings:
    """A job's options. Paths are absolute, so that they mean the same to every worker."""

    output: Path | None
    """The folder for results, or None for JSON Lines on standard output."""
    formats: tuple[str, ...] = ("overlay", "json")
    search: Search = Search()
    tracking: Tracking = Tracking()
    excerpt: Excerpt = Excerpt()
    style: Style = Style()
    show: bool = False
    threads: int | None = None
    """The threads for one input. By default a video uses all cores, and each network uses one."""
