"""Receipts, which show that a file in the output folder was written by a job, and from what.

An input's results are named `<name><ending>`, and its receipt is `.mxfacelm/<name>.receipt` beside
them. Receipts are small JSON files, so any number of processes and machines can share a folder.
"""

import hashlib
import json
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mxfacelm.common.files import atomic
from mxfacelm.errors import Error
from mxfacelm.jobs.origins import Origin
from mxfacelm.jobs.reuse import ReuseKey
from mxfacelm.outputs.formats import FORMATS, Style

VERSION = 2
"""The version of the receipts' own format. Format 1 held no checksums."""
FOLDER = ".mxfacelm"


class Checksum(NamedTuple):
    """The state of a file when a job wrote it."""

    size: int
    mtime_ns: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Checksum:
        """Read the file."""
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(status.st_size, status.st_mtime_ns, digest)

    def matches(self, path: Path, trust_time: bool) -> bool:
        """Return whether the file is unchanged. With `trust_time`, it is read only if touched."""
        try:
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode) or status.st_size != self.size:
                return False
            untouched = trust_time and status.st_mtime_ns == self.mtime_ns
            return untouched or Checksum.of(path).sha256 == self.sha256
        except OSError:
            return False


@dataclass(frozen=True, eq=False)
class Result:
    """One input's result in one format, which is a file or a folder of files."""

    format: str
    name: str
    """The name of the file or folder."""
    key: ReuseKey
    complete: bool
    """False if the job was stopped, or the video was damaged, before the last frame."""
    frames: int
    files: dict[str, Checksum]
    """Each file by its path from the folder of the results."""


@dataclass
class Receipt:
    """Which input owns a name, and which results were written for it."""

    origin: Origin
    results: list[Result] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    """The tokens of the runs that may have drafts under this name."""


def path_of(folder: Path, name: str) -> Path:
    """Return the path of the receipt for the results called `name` in `folder`."""
    return folder.joinpath(FOLDER, f"{name}.receipt")


def write(folder: Path, name: str, receipt: Receipt) -> None:
    """Replace the receipt in one step, so that no process ever reads half of it."""
    text = json.dumps(
        {"format": VERSION, **vars(receipt)},
        default=vars,  # Dataclasses are stored as objects.
    )
    with atomic(path_of(folder, name)) as draft:
        draft.write_text(text + "\n", "ascii")


def read(folder: Path, name: str) -> Receipt | None:
    """Return the receipt, or None if it is missing or damaged and so vouches for nothing."""
    path = path_of(folder, name)
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > VERSION:
            raise Error(f"{path} was written by a newer mxfacelm; upgrade to write there")
        if fields["format"] == 1:
            return _from_format_1(fields, folder, name)
        results = [_result(**each) for each in fields["results"]]
        runs = [token for token in fields["runs"] if token.isalnum()]
        return Receipt(Origin(**fields["origin"]), results, runs)
    except FileNotFoundError, ValueError, LookupError, TypeError, AttributeError:
        return None


def _result(name: str, key: dict[str, Any], files: dict[str, Any], **rest: Any) -> Result:
    # Listed files may be deleted, so none may lie outside the folder.
    if any(Path(path).anchor or ".." in Path(path).parts for path in (name, *files)):
        raise ValueError(name)
    checksums = {path: Checksum(*values) for path, values in files.items()}
    return Result(name=name, key=ReuseKey(**key), files=checksums, **rest)


def _from_format_1(fields: dict[str, Any], folder: Path, name: str) -> Receipt:
    """Read a receipt of release 0.2.0. It vouches for listed results that are no newer than it."""
    written = path_of(folder, name).stat().st_mtime_ns
    owner, version = fields["owner"], fields.get("stamp", [None])[0]
    origin = Origin(owner if Path(owner).anchor else None, None, " ".join(map(str, version or ())))
    receipt = Receipt(origin)
    for format_name, form in FORMATS.items():
        for ending in {form.photo_ending, form.video_ending} & set(fields.get("endings", ())):
            result = folder / (name + ending)
            paths = [result]
            if is_folder(result):  # The receipt does not list these files, so go by their names.
                ours = re.compile(rf"([0-9]{{6,}}|{re.escape(Path(owner).stem)})_[0-9]+\.pts")
                paths = [path for path in result.iterdir() if ours.fullmatch(path.name)]
            if all(path.is_file() and path.lstat().st_mtime_ns <= written for path in paths):
                files = {path.relative_to(folder).as_posix(): Checksum.of(path) for path in paths}
                outdated = ReuseKey("results format 1", form.used_of(Style()))
                receipt.results.append(Result(format_name, result.name, outdated, True, 0, files))
    return receipt


def is_folder(path: Path) -> bool:
    """Return whether the path is a folder itself. A job never writes a link, so it follows none."""
    return path.is_dir(follow_symlinks=False)


def is_result(path: Path) -> bool:
    """Return whether this file or folder has a result's ending and a receipt for its name."""
    for ending in endings():
        if path.name.endswith(ending):
            name = path.name.removesuffix(ending)
            names = [name]
            if numbered := re.fullmatch(r"(.*)~([0-9]{1,3})", name, re.DOTALL):
                # A single result may have made way for a file of the user's.
                names += [numbered[1], *(f"{numbered[1]}~{n}" for n in range(2, int(numbered[2])))]
            if any(os.path.lexists(path_of(path.parent, each)) for each in names):
                return True
    return False


def endings() -> set[str]:
    """Return every ending that a result's name can have."""
    return {end for form in FORMATS.values() for end in (form.photo_ending, form.video_ending)}
