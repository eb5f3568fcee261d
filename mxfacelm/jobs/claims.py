"""Putting an input's results into the output folder without harming any other file.

There are two rules. A file is replaced or deleted only if a receipt shows that a job wrote it and
that it is unchanged since. A complete result is replaced only by another complete one.

Receipts and results change only under a lock, which is held for moments. Two commands may
therefore work on the same input at once: each writes its own drafts, and publishes them in turn.
"""

import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import locket

from mxfacelm.common.files import shortened
from mxfacelm.jobs import receipts
from mxfacelm.jobs.drafts import Drafts
from mxfacelm.jobs.origins import Origin
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.receipts import Checksum, Receipt, Result, is_folder
from mxfacelm.jobs.reuse import ReuseKey
from mxfacelm.outputs.formats import FORMATS

_LOCKS_PER_FOLDER = 64
"""Names share this many lock files, so that the workers of a cluster seldom wait for each other."""


class Claim:
    """An input's right to the name `wanted`, or to `wanted~2`, `wanted~3`, … if that is taken."""

    def __init__(self, wanted: Path, origin: Origin, is_video: bool) -> None:
        self._folder, self._wanted = wanted.parent, shortened(wanted.name)
        self._origin, self._is_video = origin, is_video
        self._name, self._token = self._wanted, os.urandom(8).hex()
        number = zlib.crc32(os.fsencode(self._wanted.casefold())) % _LOCKS_PER_FOLDER
        lock = self._folder / receipts.FOLDER / f"names-{number}.lock"
        lock.parent.mkdir(parents=True, exist_ok=True)
        self._lock = locket.lock_file(str(lock))

    @contextmanager
    def drafting(self, asked: Mapping[str, ReuseKey]) -> Iterator[dict[str, ReuseKey]]:
        """Take the name, and yield the formats that must be written, each with its key.

        Those are the `asked` formats that are not finished, and any others that are out of date.
        Within the block, write each to `draft`, and then call `publish`.
        """
        with ExitStack() as stack:
            with self._lock:
                receipt = self._find_name()
                to_write = self._to_write(receipt, asked)
                if to_write:
                    endings = [self._ending(name) for name in to_write]
                    stack.callback(self._give_up_unused_name)
                    stack.enter_context(self._drafts(self._token).held(endings))
                    receipt.runs.append(self._token)
                if to_write or replace(receipt.origin, sample=None) != self._origin:
                    receipt.origin = self._origin = self._origin.sampled()
                    receipts.write(self._folder, self._name, receipt)
            yield to_write

    def draft(self, format_name: str) -> Path:
        """Return the path at which to write this format."""
        return self._drafts(self._token).path(self._ending(format_name))

    def publish(self, keys: Mapping[str, ReuseKey], outcome: Outcome) -> str:
        """Turn the drafts into results. Return a remark for the user, or "" if none is needed."""
        checksums = {name: _checksums(self.draft(name)) for name in keys}
        with self._lock:
            receipt = receipts.read(self._folder, self._name) or Receipt(self._origin)
            new: list[Result] = []
            replaced: list[Result] = []
            for format_name, key in keys.items():
                earlier = self._unchanged(receipt, format_name, trust_time=False)
                if outcome.status == "interrupted" and any(
                    old.complete or old.frames > outcome.frames for old in earlier
                ):
                    continue
                # What the user has changed is theirs from now on, so it leaves the receipt.
                others = [each for each in receipt.results if each.format != format_name]
                receipt.results = others + earlier
                complete = outcome.status == "done"
                outdated = [old for old in earlier if complete or not old.complete]
                name = self._free_name(self._ending(format_name), checksums[format_name], outdated)
                files = {name + inner: value for inner, value in checksums[format_name].items()}
                new.append(Result(format_name, name, key, complete, outcome.frames, files))
                replaced += outdated
            # The receipt vouches for old and new files alike while they change places, so that
            # it stays true if the process is killed at any moment.
            receipt.results += new
            receipts.write(self._folder, self._name, receipt)
            for result in new:
                _move(self.draft(result.format), self._folder / result.name)
            if replaced:
                self._delete(replaced, keep=new)
                receipt.results = [each for each in receipt.results if each not in replaced]
                receipts.write(self._folder, self._name, receipt)
        remarks = ["stopped, so its earlier results are kept"] if len(new) < len(keys) else []
        usual = {self._wanted + self._ending(name) for name in keys}
        if renamed := [each.name for each in new if each.name not in usual]:
            remarks.append(f"written as {', '.join(renamed)}, because the usual name is taken")
        return "; ".join(remarks)

    def _names(self) -> Iterator[str]:
        return chain([self._wanted], (f"{self._wanted}~{number}" for number in count(2)))

    def _ending(self, format_name: str) -> str:
        return FORMATS[format_name].ending(self._is_video)

    def _drafts(self, token: str) -> Drafts:
        return Drafts(self._folder, self._name, token)

    def _has_files(self, name: str) -> bool:
        start = str(self._folder / name)
        return any(os.path.lexists(start + ending) for ending in receipts.endings())

    def _find_name(self) -> Receipt:
        """Choose the name that this input had before, or else the first that is free."""
        free: list[str] = []
        for name in self._names():
            receipt = receipts.read(self._folder, name)
            if receipt and self._origin.succeeds(receipt.origin):
                self._name = name
                self._forget_ended_runs(receipt)
                # An excerpt that is still being written would later replace the whole video.
                if not receipt.runs or receipt.origin.excerpt == self._origin.excerpt:
                    return receipt
            if not receipt and not self._has_files(name):
                free.append(name)
                if len(free) == 2:  # The first may have become free after this input took its own.
                    break
        self._name = free[0]
        return Receipt(self._origin)

    def _forget_ended_runs(self, receipt: Receipt) -> None:
        receipt.runs = [run for run in receipt.runs if not self._drafts(run).delete_unless_held()]

    def _give_up_unused_name(self) -> None:
        if self._has_files(self._name):
            return
        with self._lock:
            if receipt := receipts.read(self._folder, self._name):
                self._forget_ended_runs(receipt)
                if not receipt.results and not receipt.runs:
                    receipts.path_of(self._folder, self._name).unlink()

    def _to_write(self, receipt: Receipt, asked: Mapping[str, ReuseKey]) -> dict[str, ReuseKey]:
        landmarks = next(iter(asked.values())).landmarks
        to_write = {}
        for name in FORMATS:
            results = self._unchanged(receipt, name, trust_time=True)
            if name in asked:
                if len(results) != 1 or not self._is_finished(results[0], asked[name]):
                    to_write[name] = asked[name]
            elif any(each.key.landmarks != landmarks or not each.complete for each in results):
                # This run did not ask for the format, so it keeps the style that it had.
                to_write[name] = ReuseKey(landmarks, results[-1].key.style)
        return to_write

    def _is_finished(self, result: Result, key: ReuseKey) -> bool:
        checksums = result.files.items()
        whole = all(each.matches(self._folder / path, trust_time=True) for path, each in checksums)
        return result.complete and result.key == key and whole

    def _unchanged(self, receipt: Receipt, format_name: str, trust_time: bool) -> list[Result]:
        """Return the format's results that still exist, and of which the user changed no file."""
        results = [each for each in receipt.results if each.format == format_name]

        def is_ours(path: str) -> bool:
            # After a kill during `publish`, a path may be listed by an old and a new result.
            known = (each.files[path] for each in results if path in each.files)
            file = self._folder / path
            missing = not os.path.lexists(file)
            return missing or any(each.matches(file, trust_time) for each in known)

        def exists(result: Result) -> bool:
            path = self._folder / result.name
            return os.path.lexists(path) if result.name in result.files else is_folder(path)

        return [each for each in results if exists(each) and all(map(is_ours, each.files))]

    def _free_name(self, ending: str, new: Mapping[str, Checksum], outdated: list[Result]) -> str:
        """Return the first name at which the new files would replace none but outdated ones."""
        replaceable = {path for old in outdated for path in (old.name, *old.files)}

        def is_free(name: str) -> bool:
            paths = {name, *(name + inner for inner in new)} - replaceable
            return not any(os.path.lexists(self._folder / path) for path in paths)

        unclaimed = (n for n in self._names() if not receipts.path_of(self._folder, n).exists())
        return next(filter(is_free, (name + ending for name in chain([self._name], unclaimed))))

    def _delete(self, results: list[Result], keep: list[Result]) -> None:
        kept = {path for result in keep for path in (result.name, *result.files)}
        for result in results:
            for path in result.files.keys() - kept:
                (self._folder / path).unlink(missing_ok=True)
            if result.name not in kept:
                with suppress(OSError):  # A folder stays if the user has files in it.
                    (self._folder / result.name).rmdir()


def _checksums(draft: Path) -> dict[str, Checksum]:
    """Return each file's checksum under what its path adds to the draft's: "" or "/name"."""
    if is_folder(draft):
        return {f"/{path.name}": Checksum.of(path) for path in draft.iterdir()}
    return {"": Checksum.of(draft)}


def _move(draft: Path, result: Path) -> None:
    if is_folder(result):  # File by file, because the user may keep files of their own in it.
        for path in draft.iterdir():
            path.replace(result / path.name)
    else:
        draft.replace(result)
