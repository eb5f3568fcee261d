"""Where an input's results go, and whether they are already there.

Results are named `<name><ending>`, and a receipt in `.mxfacelm` beside them says which input
owns the name and, once they are complete, what they were made from. Receipts are plain files so
that any number of processes and machines can share an output folder.
"""

import glob
import json
import os
import shutil
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from mxfacelm.common.files import write_manifest
from mxfacelm.outputs.records import VERSION
from mxfacelm.outputs.writers import FORMATS

RECEIPTS = ".mxfacelm"
ENDINGS = tuple({end for f in FORMATS.values() for end in (f.photo_ending, f.video_ending)})
_LONGEST_NAME = 200  # bytes, of the 255 that file systems allow; endings and drafts need the rest


def is_result(path: Path) -> bool:
    """Whether this file or folder was written by a job."""
    names = [path.name.removesuffix(end) for end in ENDINGS if path.name.endswith(end)]
    return any(os.path.lexists(_receipt(path.parent, name)) for name in names)


def _receipt(folder: Path, name: str) -> Path:
    return folder / RECEIPTS / f"{name}.receipt"


class Results:
    """The claim of `owner` to the name `wanted`, or to `wanted~2`, … if that is another's."""

    def __init__(self, wanted: Path, owner: str) -> None:
        self._folder, self._owner = wanted.parent, owner
        (self._folder / RECEIPTS).mkdir(parents=True, exist_ok=True)
        name = wanted.name
        while len(os.fsencode(name)) > _LONGEST_NAME:
            name = name[:-1]
        for number in count(1):
            self._name = name if number == 1 else f"{name}~{number}"
            self._receipt = _receipt(self._folder, self._name)
            if self._claim():
                break

    def path(self, ending: str) -> Path:
        """The result with this ending."""
        return self._folder / (self._name + ending)

    def finished(self, stamp: list[Any], ending: str) -> bool:
        """Whether the result with this ending was completed under this stamp, and still exists."""
        return ending in self._done(stamp) and self.path(ending).exists()

    def begin(self, stamp: list[Any], endings: list[str]) -> None:
        """Withdraw the results that are about to be replaced, in case the job is killed."""
        if "stamp" in self._fields:
            self._record(stamp, self._done(stamp) - set(endings), busy=True)

    def finish(self, stamp: list[Any], endings: list[str]) -> None:
        """Record that these results are complete."""
        self._record(stamp, self._done(stamp) | set(endings), busy=False)

    def release(self) -> None:
        """Give the name up if nothing was written under it."""
        if not self._any_exists():
            self._receipt.unlink(missing_ok=True)

    def _claim(self) -> bool:
        self._fields: dict[str, Any] = {"format": VERSION, "owner": self._owner}
        if not self._receipt.exists():
            if self._any_exists():  # the user's own files
                return False
            try:
                with self._receipt.open("x") as file:
                    file.write(json.dumps(self._fields))
                return True
            except FileExistsError:  # another process was faster
                pass
        for pause in 0, 0.2:  # another process may be writing it this instant
            time.sleep(pause)
            with suppress(ValueError):
                self._fields = json.loads(self._receipt.read_bytes())
                break
        else:  # cut short by a crash, so that whatever has this name is not known to be ours
            self._receipt.unlink()
            return self._claim()
        if self._fields.get("owner") != self._owner:
            return False
        if self._fields.get("busy", True):
            self._remove_drafts()
        return True

    def _done(self, stamp: list[Any]) -> set[str]:
        same = self._fields.get("format") == VERSION and self._fields.get("stamp") == stamp
        return set(self._fields["endings"]) if same else set()

    def _record(self, stamp: list[Any], endings: set[str], busy: bool) -> None:
        fields = {"owner": self._owner, "stamp": stamp, "endings": sorted(endings), "busy": busy}
        write_manifest(self._receipt, VERSION, fields)
        self._fields = {"format": VERSION, **fields}

    def _any_exists(self) -> bool:
        base = str(self._folder / self._name)
        return any(os.path.lexists(base + ending) for ending in ENDINGS)

    def _remove_drafts(self) -> None:
        """Delete what `files.atomic` had under way for this name when its process was killed."""
        for draft in self._folder.glob(f".part-*-{glob.escape(self._name)}.*"):
            if draft.name.split("-", 2)[2].removeprefix(self._name) not in ENDINGS:
                continue
            if draft.is_dir():
                shutil.rmtree(draft)
            else:
                draft.unlink()
