"""Finds the image that a label belongs to, also after a data set has moved to another computer."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from data_prep.reading import as_latin_1, walk
from mxfacelm.errors import Error

SUFFIXES = ".jpg .jpeg .jfif .png .webp .bmp .tif .tiff .heic .heif .avif .gif .ppm .pgm .jp2"


def _key(name: str) -> str:
    """Return a name as Windows and macOS compare it, whatever its case and form of accents."""
    return unicodedata.normalize("NFC", as_latin_1(name)).casefold()


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES.split()


class ImageFolder:
    """The files at any depth below a folder. They are listed once, when first needed."""

    def __init__(self, source: Path, given: Path | None = None) -> None:
        """Use the folder that the user has `given`, or else that of the labels in `source`."""
        self.root = given or (source if source.is_dir() else source.parent)
        self.is_given = given is not None

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for path in walk(self.root):
            paths[_key(path.stem)].append(path)
        return dict(paths)

    @cached_property
    def _folders_with_images(self) -> set[Path]:
        return {p.parent for paths in self._by_stem.values() for p in paths if _is_image(p)}

    def named(self, name: str, where: str, *bases: Path) -> Path:
        """Return the file that a label file calls `name`, with slashes of either kind.

        It is looked for relative to each of `bases` and to the root. Failing that, it is the one
        file whose path below the root ends with `name`, or is the end of `name`.
        """
        for base in (self.root, *bases) if self.is_given else (*bases, self.root):
            if (path := base / name.replace("\\", "/")).is_file():
                return path
        wanted = PureWindowsPath(name)
        matches = {}
        for path in self._by_stem.get(_key(wanted.stem), []):
            ends = zip(wanted.parts[::-1], path.relative_to(self.root).parts[::-1], strict=False)
            same = [_key(a) == _key(b) for a, b in ends]
            if all(same):
                matches[path] = len(same)
        return self._best(matches, name, where)

    def of_label(self, label: Path, *stems: str) -> Path:
        """Return the image of a label file, which has the first of `stems` that any image has.

        If there are images beside the label, it must be one of those. Otherwise it is the one
        whose folders have the most names in common with the label's.
        """
        paths: list[Path] = []
        for stem in stems:
            paths = paths or list(filter(_is_image, self._by_stem.get(_key(stem), [])))
            if label.parent in self._folders_with_images:
                paths = [path for path in paths if path.parent == label.parent]
        shared = {path: len({*path.parent.parts} & {*label.parent.parts}) for path in paths}
        return self._best(shared, f"{stems[0]}.*", str(label))

    def _best(self, scores: dict[Path, int], name: str, where: str) -> Path:
        highest = max(scores.values(), default=0)
        best = [path for path, score in scores.items() if score == highest]
        if len(best) == 1:
            return best[0]
        if best:
            raise Error(f"{where}: its image could be {best[0]} or {best[1]}")
        raise Error(f"{where}: no image {name} in {self.root}; give its folder with --images")
