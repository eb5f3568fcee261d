"""Drafts: the hidden files in which results grow until they are ready to be published."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import locket

from mxfacelm.common.files import remove
from mxfacelm.jobs import receipts


@dataclass(frozen=True)
class Drafts:
    """The drafts of one run on one input. The run's random `token` is part of their names.

    A run holds a lock for as long as it writes. The system frees the lock if the process is
    killed, which tells the next run that it may delete the drafts.
    """

    folder: Path
    name: str
    token: str

    def path(self, ending: str) -> Path:
        """Return the path of the draft with this ending."""
        return self.folder / f".part-{self.token}-{self.name}{ending}"

    @contextmanager
    def held(self, endings: Iterable[str]) -> Iterator[None]:
        """Mark these drafts as in use within the block, and delete what is left of them after."""
        try:
            with locket.lock_file(self._lock):
                yield
        finally:
            self._delete(endings)

    def delete_unless_held(self) -> bool:
        """Delete the drafts if their run was killed. Return whether the run is over."""
        if os.path.lexists(self._lock):
            try:
                with locket.lock_file(self._lock, timeout=0):
                    pass
            except locket.LockError:
                return False
            self._delete(receipts.endings())
        return True

    @property
    def _lock(self) -> Path:
        return self.folder / receipts.FOLDER / f"run-{self.token}.lock"

    def _delete(self, endings: Iterable[str]) -> None:
        for ending in endings:
            remove(self.path(ending))
        self._lock.unlink(missing_ok=True)
