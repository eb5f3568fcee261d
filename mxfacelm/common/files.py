"""Files and folders that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mxfacelm.errors import Error

_LONGEST_NAME = 200
"""The longest file name that we write, in bytes. File systems allow 255."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`. What is written there becomes `path` on success.

    Whatever was at `path` is replaced, so the caller must first make sure that it is ours.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # Process ids would repeat between threads, containers and machines that share a folder.
    draft = path.with_name(f".part-{os.urandom(4).hex()}-{shortened(path.name)}")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)
    except BaseException:
        remove(draft)
        raise


def remove(path: Path) -> None:
    """Delete a file, or a folder with all that it holds. A missing one is no fault."""
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def shortened(name: str) -> str:
    """Return as much of a file's name as leaves room for an ending and a draft's prefix."""
    while len(os.fsencode(name)) > _LONGEST_NAME:
        name = name[:-1]
    return name


def write_manifest(path: Path, version: int, fields: dict[str, Any]) -> None:
    """Write a JSON object that carries the version of its format."""
    with atomic(path) as draft:
        draft.write_text(json.dumps({"format": version, **fields}, indent=1) + "\n", "utf-8")


def read_manifest(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_manifest` wrote, and refuse formats newer than `version`."""
    try:
        fields = json.loads(path.read_bytes())
        newer = fields.pop("format") > version
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Error(f"{path}: damaged file") from error
    if newer:
        raise Error(f"{path}: written by a newer mxfacelm; upgrade to read it")
    return fields
