"""Telling files, streams and cameras apart."""

import os
import re
from pathlib import Path

from mxfacelm.errors import Error

VideoSource = str | os.PathLike[str] | int
"""A path, a stream's URL, or a camera's index."""

_URL = re.compile(r"([a-z][a-z0-9+]+://)(?:[^/]*@)?([^?#]*)", re.IGNORECASE)


def parse(source: VideoSource) -> Path | str | int:
    """A `Path` for a local file, a `str` for a URL, an `int` for a camera."""
    if not isinstance(source, str | os.PathLike | int):
        raise Error(f"a video is a path, a URL or a camera's index, not {type(source).__name__}")
    if isinstance(source, int) or (isinstance(source, str) and _URL.match(source)):
        return source
    if isinstance(source, str) and source.isdecimal() and not Path(source).exists():
        return int(source)
    return Path(source)


def label(source: Path | str | int) -> str:
    """A parsed source's name in results and messages. A URL loses its password and query."""
    if isinstance(source, int):
        return f"camera {source}"
    if isinstance(source, str) and (url := _URL.match(source)):
        return url[1] + url[2]
    return str(source)
