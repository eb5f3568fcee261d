"""Turning the user's inputs into tasks, one for each file, stream or camera."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mxfacelm.common.command import describe
from mxfacelm.inputs import sources
from mxfacelm.inputs.kinds import PHOTO_ENDINGS
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.receipts import is_result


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
        """Whether this is one file with a photo's ending. The file is not opened."""
        source = self.source
        is_image = isinstance(source, Path) and PHOTO_ENDINGS.search(source.name)
        return bool(is_image) and not sources.numbered_files(Path(str(source)))


def find(inputs: Sequence[str]) -> Iterator[Task | Outcome]:
    """Yield each task once, in a fixed order, and an `Outcome` for whatever is passed over.

    Folders are read as the job goes, so memory does not grow with it. Names mirror the inputs'
    places under the deepest folder that holds them all.
    """
    parsed = [sources.parse(text) for text in inputs]
    places = {path: _absolute(path) for path in parsed if isinstance(path, Path)}
    folders = {place for place in places.values() if place.is_dir()}
    roots: dict[str, Path] = {}  # Windows has one for each drive.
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
    """Make a path absolute. `..` is resolved, as it could lead a name out of the output folder."""
    return Path(os.path.realpath(path)) if ".." in path.parts else path.absolute()


def _is_reached_from(folders: set[Path], place: Path) -> bool:
    """Return whether walking one of the folders will find this file or folder anyway."""
    for inner in (place, *place.parents):
        if inner.name.startswith("."):
            break
        if inner.parent in folders and inner.parent != inner:
            return os.path.lexists(place)
    return False


def _walk(typed: Path, place: Path, name: Path, above: frozenset[Path]) -> Iterator[Task | Outcome]:
    """Yield the files under the folder `place`, which the user would write as `typed`."""
    real = place.resolve()
    if real in above:  # A link leads back to a folder that holds it.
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
        if path.is_dir():
            yield from _walk(typed / entry, path, name / entry, above | {real})
        else:
            yield Task(path, str(typed / entry), name / entry, named=False)
