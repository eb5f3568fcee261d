"""Recognizing an input again, also after it or the output folder has been moved."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mxfacelm.errors import Error
from mxfacelm.inputs import sources
from mxfacelm.jobs.settings import Excerpt

# A sample of 256 KiB tells files apart, and is quick to read from a video of many gigabytes.
_SAMPLE_BLOCKS = 16
_BLOCK_BYTES = 16_384


@dataclass(frozen=True)
class Origin:
    """The input that a set of results belongs to, as their receipt records it."""

    path: str | None
    """The input's real path. None for a camera, stream or pipe, which is new each time."""
    relative_path: str | None = None
    """The same path, as seen from the folder that holds the results."""
    version: str = ""
    """The file's size and modification time."""
    sample: str | None = None
    """A digest of parts of the content. It is None until `sampled` has read them."""
    excerpt: str | None = None
    """The frames that were asked for, or None for the whole input."""

    @classmethod
    def of(cls, source: Path | str | int, folder: Path, excerpt: Excerpt) -> Origin:
        """Describe a source whose results go into `folder`, without reading its content."""
        files = _files(source) if isinstance(source, Path) else []
        if not files:
            return cls(None)
        path, relative_path = os.path.realpath(str(source)), None
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            relative_path = os.path.relpath(path, os.path.realpath(folder))
        version = " ".join(f"{each.st_size} {each.st_mtime_ns}" for each in map(os.stat, files))
        if len(files) > 1:
            version = hashlib.sha256(version.encode()).hexdigest()
        part = None if excerpt == Excerpt() else f"{excerpt.start} {excerpt.end} {excerpt.every}"
        return cls(path, relative_path, version, None, part)

    def sampled(self) -> Origin:
        """Return this origin with its `sample` filled in."""
        if self.path is None or self.sample is not None:
            return self
        files = _files(Path(self.path))
        size = files[0].stat().st_size
        digest = hashlib.sha256(b"%d %d" % (len(files), size))
        with files[0].open("rb") as file:
            for offset in range(0, size, max(size // _SAMPLE_BLOCKS, _BLOCK_BYTES)):
                file.seek(offset)
                digest.update(file.read(_BLOCK_BYTES))
        return replace(self, sample=digest.hexdigest())

    def succeeds(self, earlier: Origin) -> bool:
        """Return whether this input's results may replace the results of `earlier`.

        They may if it is the same input. At another path, two of three signs must agree: the old
        path is gone, the content is the same, and the way to it from the results is the same.
        An excerpt of a video never replaces the whole video's results, or another excerpt's.
        """
        if self.path is None or earlier.path is None or self.excerpt not in (None, earlier.excerpt):
            return False
        if self.path == earlier.path:
            return True
        old = Path(earlier.path)
        gone = not os.path.lexists(old) and not sources.numbered_files(old)
        same_way = self.relative_path is not None and self.relative_path == earlier.relative_path
        if earlier.sample is None:  # Receipts of format 1 hold neither a sample nor the way.
            return self.version == earlier.version and (gone or self._is_copy_of(earlier))
        if gone == same_way:
            return gone
        return self.sampled().sample == earlier.sample

    def _is_copy_of(self, other: Origin) -> bool:
        """Return whether the other input, as it is now, has this one's content."""
        with suppress(OSError, IndexError):  # The other path may no longer lead to a readable file.
            return self.sampled().sample == other.sampled().sample
        return False


def _files(path: Path) -> list[Path]:
    """Return the regular files that a path stands for: itself, numbered images, or none."""
    with suppress(Error):  # The reader names a missing file.
        return sources.numbered_files(path) or ([path] if sources.is_regular_file(path) else [])
    return []
