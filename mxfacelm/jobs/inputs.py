"""From the command line's inputs to a stream of tasks, one for each file, stream or camera."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mxfacelm.common.command import describe
from mxfacelm.inputs import sources
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.results import is_result

PHOTO_ENDINGS = re.compile(
    r"\.(jpe?g|jfif|mpo|png|bmp|webp|tiff?|hei[cf]|hif|avif|p[bgpn]m|jp2)$", re.IGNORECASE
)
VIDEO_ENDINGS = re.compile(
    r"\.(mp4|m4v|mov|qt|mkv|webm|avi|wmv|asf|flv|mpe?g|m2v|ts|m2?ts|vob|3g[p2]|og[vg]|mxf|dv|y4m"
    r"|h?26[45]|hevc|mjpe?g)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Task:
    """One input."""

    source: Path | str | int
    """An absolute path, a URL or a camera's index."""
    label: str
    """What records and messages call it: the path as the user would type it."""
    name: Path
    """The start of its results' names, within the output folder."""
    named: bool = True
    """False for a file that was only found in a folder."""

    @property
    def looks_like_photo(self) -> bool:
        """By its name alone."""
        return isinstance(self.source, Path) and bool(PHOTO_ENDINGS.search(self.source.name))


def find(inputs: Sequence[str]) -> Iterator[Task | Outcome]:
    """The tasks in a fixed order, each once, and an `Outcome` for whatever is passed over.

    Folders are read as the job goes, so memory does not grow with it. Names mirror the inputs'
    places under the deepest folder that holds them all.
    """
    parsed = [sources.parse(text) for text in inputs]
    places = {path: _absolute(path) for path in parsed if isinstance(path, Path)}
    folders = {place for place in places.values() if os.path.isdir(place)}  # noqa: PTH112
    roots: dict[str, Path] = {}  # one for each drive
    for place in places.values():
        home = place if place in folders else place.parent
        roots[place.anchor] = Path(os.path.commonpath([home, roots.get(place.anchor, home)]))
    seen = set()
    for source in parsed:
        label = sources.label(source)
        if not isinstance(source, Path):
            yield Task(source, label, Path(re.sub(r"\W+", "-", label).strip("-")))
            continue
        place = places[source]
        if place in seen or _is_reached_from(folders, place):
            continue
        seen.add(place)
        name = place.relative_to(roots[place.anchor])
        if is_result(place):
            yield Outcome("ignored", f"{label}: skipped, as it is one of mxfacelm's own results")
        elif place in folders:
            yield from _walk(source, place, name, frozenset())
        else:
            yield Task(place, label, name)


def _absolute(path: Path) -> Path:
    """Without `..`, which could lead a name out of the output folder; other links are kept."""
    return Path(os.path.realpath(path)) if ".." in path.parts else path.absolute()


def _is_reached_from(folders: set[Path], place: Path) -> bool:
    for inner in (place, *place.parents):
        if inner.name.startswith("."):
            break
        if inner.parent in folders and inner.parent != inner:
            return os.path.lexists(place)
    return False


def _walk(typed: Path, place: Path, name: Path, above: frozenset[Path]) -> Iterator[Task | Outcome]:
    real = place.resolve()
    if real in above:  # a link back to a folder that holds it
        return
    try:
        with os.scandir(place) as listing:
            entries = sorted(entry.name for entry in listing if not entry.name.startswith("."))
    except OSError as error:
        yield Outcome("failed", describe(error))
        return
    for entry in entries:
        path = place / entry
        if is_result(path):
            continue
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            yield from _walk(typed / entry, path, name / entry, above | {real})
        else:
            yield Task(path, str(typed / entry), name / entry, named=False)
