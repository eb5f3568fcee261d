"""Files and folders that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mxfacelm.errors import Error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`; what is written there becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".part-{os.getpid()}-{path.name}")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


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
