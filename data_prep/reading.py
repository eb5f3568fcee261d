"""Helpers that all converters use to find files, read numbers and name what is damaged."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from scipy.io import loadmat
from tqdm import tqdm

from mxfacelm.errors import Error


def progress[T](items: Iterable[T], title: str) -> Iterable[T]:
    """Return `items`, with a progress bar when standard error is a terminal."""
    return tqdm(items, title, unit=" images", disable=None, leave=False)


def visible(folder: Path, pattern: str) -> list[Path]:
    """Return the sorted matches, without hidden files such as those macOS adds to archives."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def find(source: Path, pattern: str) -> list[Path]:
    """Return the matches in `source` or, as archives often unpack, one or two folders deeper."""
    if not source.is_dir():
        raise Error(f"{source}: no such folder")
    for depth in range(3):
        if matches := visible(source, "*/" * depth + pattern):
            return matches
    raise Error(f"{source}: holds no {pattern}")


def walk(root: Path) -> Iterator[Path]:
    """Yield the files at any depth below `root` in sorted order, leaving out hidden ones."""
    seen = set()
    for folder, subfolders, names in root.walk(follow_symlinks=True):
        if folder.resolve() in seen:  # a link leads back to a folder that has been listed
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (folder / name for name in sorted(names) if not name.startswith("."))


def sorted_on_disk(names: Iterable[str]) -> Iterator[str]:
    """Yield the distinct file names in order, without holding all of them in memory."""
    # SQLite moves a database without a name to a temporary file once it outgrows its cache.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE names (name BLOB PRIMARY KEY) WITHOUT ROWID")
        rows = ((os.fsencode(name),) for name in names)
        database.executemany("INSERT OR IGNORE INTO names VALUES (?)", rows)
        for (name,) in database.execute("SELECT name FROM names ORDER BY name"):
            yield os.fsdecode(name)


def label_files(source: Path, *suffixes: str) -> list[Path]:
    """Return `source` if it is a file, and otherwise the files below it with these suffixes."""
    if source.is_file():
        return [source]
    if not source.exists():
        raise Error(f"{source}: no such file or folder")
    if paths := [path for path in walk(source) if path.suffix.lower() in suffixes]:
        return paths
    raise Error(f"{source}: holds no {' or '.join(suffixes)} file")


def only(paths: list[Path], source: Path) -> Path:
    """Return the one label file found in `source`. Several may be a training and a test set."""
    if len(paths) > 1:
        raise Error(f"{source}: holds both {paths[0].name} and {paths[1].name}; give one of them")
    return paths[0]


@contextmanager
def parsing(where: Path | str) -> Iterator[None]:
    """Turn whatever a parser raises on bad bytes into an `Error` that names the place."""
    try:
        yield
    except Error, FileNotFoundError, PermissionError:
        raise
    except KeyError as error:
        raise Error(f"{where}: {error} is missing") from error
    except Exception as error:
        raise Error(f"{where}: damaged file ({error})") from error


def open_text(path: Path) -> TextIO:
    """Open a file in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.

    Bytes that are not UTF-8 are kept as surrogates, as they are in Python's file names.
    """
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="surrogateescape")


def read_text(path: Path) -> str:
    """Return the whole text of a file, as `open_text` decodes it."""
    with parsing(path), open_text(path) as file:
        return file.read()


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield a text file's non-blank lines as pairs of "file:line" and the stripped line."""
    with parsing(path), open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line := line.strip():
                yield f"{path}:{number}", line


def as_latin_1(text: str) -> str:
    """Return the text with its surrogates, which stand for undecoded bytes, read as Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda match: chr(ord(match[0]) & 0xFF), text)


def decimals(fields: Iterable[str], count: int, allow_nan: bool = False) -> np.ndarray:
    """Return `count` numbers as float32 from texts with a decimal point or a decimal comma."""
    return numbers([field.replace(",", ".") for field in fields], count, allow_nan=allow_nan)


def numbers(values: Any, *shape: int, allow_nan: bool = False) -> np.ndarray:
    """Return `values` as finite float32 numbers, which must have exactly this shape."""
    with np.errstate(over="ignore"):
        array = np.array(values, np.float32)
    if array.shape != shape:
        raise ValueError(f"expected numbers of shape {shape}, found {array.shape}")
    if (np.isinf(array) if allow_nan else ~np.isfinite(array)).any():
        raise ValueError("a number is not finite")
    return array


def read_mat(path: Path, **shapes: tuple[int, int]) -> list[np.ndarray]:
    """Return the named matrices of a MATLAB file, each of which must have the given shape."""
    with parsing(path), path.open("rb") as file:
        fields = loadmat(file, variable_names=list(shapes))
        if missing := shapes.keys() - fields.keys():
            raise ValueError(f"it has no {min(missing)}")
        return [numbers(fields[name], *shape) for name, shape in shapes.items()]


def without_depth(xy: np.ndarray) -> np.ndarray:
    """Return points (K, 2) as (K, 3), with NaN for z."""
    return np.pad(xy, ((0, 0), (0, 1)), constant_values=np.nan)


def image_beside(label: Path) -> Path:
    """Return the path of the image that has the same name as a label file."""
    options = [label.with_suffix(suffix) for suffix in (".jpg", ".png", ".jpeg")]
    return next(filter(Path.is_file, options), options[0])


def source_photo(name: str) -> str:
    """Return the photo that a render was made from: "photo" for "photo_<face>_<render>.jpg"."""
    return re.sub(r"(_\d{1,2}){0,2}(\.[A-Za-z]+)?$", "", name)
