"""Telling files, streams and cameras apart."""

import os
import re
import stat
from numbers import Integral
from pathlib import Path

from mxfacelm.errors import Error

type VideoSource = str | os.PathLike[str] | int
"""A path, a stream's URL, or a camera's index."""
MAX_CAMERA = 9999
"""The largest index of a camera. OpenCV adds up to a few thousand to choose a back end."""

_URL = re.compile(r"([a-z][a-z0-9+]+://)(?:[^/]*@)?([^?#]*)", re.IGNORECASE)
_NUMBERED = re.compile(r"(?P<before>.*)%(?P<digits>[0-9]{0,2})d(?P<after>.*)")


def parse(source: VideoSource) -> Path | str | int:
    """Return a `Path` for a local file, a `str` for a URL, and an `int` for a camera."""
    if isinstance(source, Integral) and not isinstance(source, bool):
        if not 0 <= int(source) <= MAX_CAMERA:
            raise Error(f"a camera's index is from 0 to {MAX_CAMERA}, not {source}")
        return int(source)
    if not isinstance(source, str | os.PathLike):
        raise Error(f"a video is a path, a URL or a camera's index, not {type(source).__name__}")
    name = os.fsdecode(source)
    if "\0" in name:
        raise Error(f"{name!r}: a path or URL can't hold a null character")
    if isinstance(source, str) and _URL.match(name):
        return name
    is_number = isinstance(source, str) and name.isdecimal() and len(name) <= len(str(MAX_CAMERA))
    return int(name) if is_number and not Path(name).exists() else Path(name)


def label(source: Path | str | int) -> str:
    """Return a parsed source's name for results and messages, less a URL's password and query."""
    if isinstance(source, int):
        return f"camera {source}"
    if isinstance(source, str) and (url := _URL.match(source)):
        return url[1] + url[2]
    return str(source)


def is_regular_file(path: Path) -> bool:
    """Return False for a folder, pipe or device. A path that can't be reached raises `Error`."""
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from error


def numbered_files(pattern: Path) -> list[Path]:
    """Return the files that a name such as `frame_%04d.png` stands for, in the numbers' order.

    The list is empty if the name holds no `%d`, or if a file has that very name.
    """
    parts = _NUMBERED.fullmatch(pattern.name)
    if not parts or os.path.lexists(pattern) or not pattern.parent.is_dir():
        return []
    before, after = (re.escape(parts[side].replace("%%", "%")) for side in ("before", "after"))
    numbered, digits = re.compile(f"{before}([0-9]+){after}"), int(parts["digits"] or 0)
    files = {}
    for path in pattern.parent.iterdir():
        if (name := numbered.fullmatch(path.name)) and name[1] == str(int(name[1])).zfill(digits):
            files[int(name[1])] = path
    return [files[number] for number in sorted(files)]
