"""What the user sees on standard error: progress bars, a line per fault, and a summary."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from mxfacelm.inputs.video import Frame, Video
from mxfacelm.jobs.outcome import Outcome, Status


class Report:
    """The tally of a job. Bars appear only on a terminal, and only if there is a wait."""

    def __init__(self, count_inputs: Callable[[], int], bars: bool) -> None:
        self.tally: Counter[Status] = Counter()
        self._frames = self._with_faces = 0
        self._bars = bars and sys.stderr.isatty()
        total = count_inputs() if self._bars else 0
        self._bar = _bar(total=total, unit="file") if total > 1 else None

    def watch(self, video: Video) -> Iterable[Frame]:
        """Return the video's frames, which a bar counts as they are taken."""
        if not self._bars:
            return video
        return _bar(iterable=video, total=video.length, unit="frame", desc=video.name[-30:])

    def add(self, outcome: Outcome) -> None:
        """Count an outcome, and print its message."""
        self.tally[outcome.status] += 1
        self._frames += outcome.frames
        self._with_faces += outcome.frames_with_faces
        if outcome.message:
            # A file's name may hold line breaks, or a terminal's control codes.
            line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in outcome.message)
            (self._bar.write if self._bar else print)(f"mxfacelm: {line}", file=sys.stderr)
        if self._bar:
            self._bar.update()

    def close(self) -> None:
        """Take the bar down."""
        if self._bar:
            self._bar.close()

    def summarize(self, folder: object) -> None:
        """Print the tally, unless there are no results at all."""
        if not self._frames and not self.tally["finished before"]:
            return
        parts = [", ".join(f"{n} {status}" for status, n in sorted(self.tally.items()) if n)]
        if self._frames:
            parts.append(f"faces in {self._with_faces} of {self._frames} pictures")
        print(f"mxfacelm: {'; '.join(parts)}; results in {folder}", file=sys.stderr)


def _bar(**options: Any) -> Any:
    from tqdm import tqdm

    return tqdm(leave=False, dynamic_ncols=True, **options)
