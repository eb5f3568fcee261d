"""What the converters share: finding files, reading labels, and naming what is damaged."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.io import loadmat
from tqdm import tqdm

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

T = TypeVar("T")


def progress[T](items: Iterable[T], title: str) -> Iterable[T]:
    """`items`, with a progress bar when standard error is a terminal."""
    return tqdm(items, title, unit=" images", disable=None, leave=False)


def visible(folder: Path, pattern: str) -> list[Path]:
    """Sorted matches, without the hidden twins that macOS adds to archives."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def find(source: Path, pattern: str) -> list[Path]:
    """The matches in `source` or, as archives often unpack, one or two folders deeper."""
    if not source.is_dir():
        raise Error(f"{source}: no such folder")
    for depth in range(3):
        if matches := visible(source, "*/" * depth + pattern):
            return matches
    raise Error(f"{source}: holds no {pattern}")


@contextmanager
def parsing(where: Path | str) -> Iterator[None]:
    """Turn whatever a parser raises on bad bytes into an `Error` that names the file."""
    try:
        yield
    except Error, FileNotFoundError, PermissionError:
        raise
    except Exception as error:
        raise Error(f"{where}: damaged file ({error})") from error


def read_lines(path: Path) -> list[tuple[str, str]]:
    """A text file's non-blank lines, stripped, each after its place, "file:line"."""
    with parsing(path):
        lines = path.read_text("utf-8-sig").split("\n")
    return [(f"{path}:{n}", line.strip()) for n, line in enumerate(lines, 1) if line.strip()]


def numbers(values: Any, *shape: int) -> np.ndarray:
    """`values` as finite float32 numbers of exactly this shape."""
    with np.errstate(over="ignore"):
        array = np.array(values, np.float32)
    if array.shape != shape:
        raise ValueError(f"expected numbers of shape {shape}, found {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array


def read_mat(path: Path, **shapes: tuple[int, int]) -> list[np.ndarray]:
    """The named matrices of a MATLAB file."""
    with parsing(path), path.open("rb") as file:
        fields = loadmat(file, variable_names=list(shapes))
        if missing := shapes.keys() - fields.keys():
            raise ValueError(f"it has no {min(missing)}")
        return [numbers(fields[name], *shape) for name, shape in shapes.items()]


def without_depth(xy: np.ndarray) -> np.ndarray:
    """Points (K, 2) as (K, 3), with z unlabelled."""
    return np.pad(xy, ((0, 0), (0, 1)), constant_values=np.nan)


def checked_image(data: bytes, where: Path | str) -> bytes:
    """An encoded image, once it is known to decode as training will decode it."""
    with parsing(where):
        Sample(str(where), data).decode()
    return data


def read_image(path: Path) -> bytes:
    """An image file's bytes."""
    return checked_image(path.read_bytes(), path)


def image_beside(label: Path) -> Path:
    """The image that has a label file's name."""
    options = [label.with_suffix(suffix) for suffix in (".jpg", ".png", ".jpeg")]
    return next(filter(Path.is_file, options), options[0])


def source_photo(name: str) -> str:
    """A name without its suffix and up to two short numbers: `photo_<face>_<render>.jpg`."""
    return re.sub(r"(_\d{1,2}){0,2}(\.[A-Za-z]+)?$", "", name)
