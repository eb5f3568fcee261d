"""The work on one input. It is the same in the command's process, in a pool and on a cluster."""

import errno
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import cv2

import mxfacelm
from mxfacelm.common.command import describe
from mxfacelm.errors import Error
from mxfacelm.inputs.images import open_photo
from mxfacelm.inputs.kinds import kind_of
from mxfacelm.inputs.video import Frame, Video
from mxfacelm.jobs.claims import Claim
from mxfacelm.jobs.inputs import Task
from mxfacelm.jobs.origins import Origin
from mxfacelm.jobs.outcome import Outcome, Status
from mxfacelm.jobs.reuse import ReuseKey
from mxfacelm.jobs.settings import Excerpt, Settings
from mxfacelm.jobs.stopping import Stop
from mxfacelm.outputs.formats import FORMATS, Style, Subject, Write
from mxfacelm.outputs.jsonl import json_line
from mxfacelm.outputs.window import Window

type Watch = Callable[[Video], Iterable[Frame]]
"""A function that passes a video's frames on, for example through a progress bar."""

_JOB_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EPIPE}
"""A full or read-only disk, or a closed pipe. Every other input would fail in the same way."""


class Worker:
    """Does the tasks of one job in one process, and keeps the models loaded between them.

    A job without an output folder makes JSON Lines. They go to `stream` as they are made, or, if
    that is None, into each input's outcome.
    """

    def __init__(
        self,
        settings: Settings,
        stop: Stop,
        stream: Callable[[bytes], None] | None = None,
        watch: Watch = iter,
    ) -> None:
        self._settings, self._stop, self._stream, self._watch = settings, stop, stream, watch

    def process_each(self, items: Iterable[Task | Outcome]) -> Iterator[Outcome]:
        """Do the tasks in order, until a stop is requested. Outcomes among them are passed on."""
        for item in items:
            if self._stop.requested:
                return
            yield self.process(item) if isinstance(item, Task) else item

    def process(self, task: Task) -> Outcome:
        """Find the faces of one input and write its results, unless that is already done.

        Whatever goes wrong with the input becomes its outcome. Only a fault that every input would
        meet, such as a bad model or a full disk, is raised.
        """
        weights = self._landmarker.fingerprint
        try:
            return self._process(task, weights)
        except Exception as error:
            if isinstance(error, OSError) and self._ends_the_job(error):
                place = self._settings.output or "standard output"
                raise Error(f"can't write to {place}: {error.strerror}") from error
            return Outcome("failed", _fault_line(error, task))

    @cached_property
    def _landmarker(self) -> mxfacelm.Landmarker:
        # Pillow warns about odd metadata, which does no harm. A real fault gets its own line.
        warnings.filterwarnings("ignore", module="PIL")
        if self._settings.threads:
            cv2.setNumThreads(self._settings.threads)
        search = asdict(self._settings.search)
        options = {name: v for name, v in search.items() if name != "boxes" and v is not None}
        return mxfacelm.Landmarker(**options, threads=self._settings.threads)

    def _ends_the_job(self, error: OSError) -> bool:
        output = self._settings.output
        if error.errno in _JOB_FAULTS:
            return True
        if output is None or not error.filename:
            return False
        path = Path(error.filename)
        about_output = output.is_relative_to(path) or path.is_relative_to(output)
        return about_output and not (output.is_dir() and os.access(output, os.W_OK))

    def _process(self, task: Task, weights: str) -> Outcome:
        settings, kind = self._settings, kind_of(task.source)
        if kind is None and not task.named:
            return Outcome("ignored", f"{task.label}: skipped, as it is not a photo or video")
        is_video = kind != "photo"
        if settings.output is None:
            return self._write(task, is_video, {})

        wanted = settings.output / task.name
        origin = Origin.of(task.source, wanted.parent, settings.excerpt if is_video else Excerpt())
        asked = {
            name: ReuseKey.of(
                name, settings, input_version=origin.version, weights=weights, is_video=is_video
            )
            for name in settings.formats
        }
        claim = Claim(wanted, origin, is_video)
        with claim.drafting(asked) as keys:
            if not keys and not settings.show:
                return Outcome("finished before")
            drafts = {name: (claim.draft(name), Style(**key.style)) for name, key in keys.items()}
            outcome = self._write(task, is_video, drafts)
            remark = claim.publish(keys, outcome) if keys and outcome.frames else ""
        start = f"{outcome.message};" if outcome.message else f"{task.label}:"
        return replace(outcome, message=f"{start} {remark}") if remark else outcome

    def _write(
        self, task: Task, is_video: bool, drafts: Mapping[str, tuple[Path, Style]]
    ) -> Outcome:
        """Write the input's frames to the drafts. If the frames end early, those so far stay."""
        settings = self._settings
        lines: list[bytes] = []
        count, with_faces, fault = 0, 0, ""
        with ExitStack() as stack:
            video = None
            if is_video:
                sound, excerpt = "overlay" in drafts, asdict(settings.excerpt)
                video = stack.enter_context(Video(task.source, settings.threads, sound, **excerpt))
                stack.enter_context(self._stop.calling(video.stop))
            frames = self._track(video) if video else self._detect(task)
            frame = next(frames, None)  # An input that can't be read makes no file.
            if frame is None:
                return Outcome("interrupted")

            subject = Subject(task.label, self._landmarker.num_points, video, settings.threads)
            writers: list[Write] = [
                stack.enter_context(FORMATS[name].writer(path, replace(subject, style=style)))
                for name, (path, style) in drafts.items()
            ]
            if settings.output is None:
                emit = self._stream or lines.append
                writers.append(lambda frame: emit(json_line(task.label, frame)))
            window = Window(is_video, settings.style, lambda: self._stop.requested)
            while frame is not None:
                for write in writers:
                    write(frame)
                if settings.show and not window.show(frame):
                    self._stop.request()
                count, with_faces = count + 1, with_faces + bool(len(frame.faces))
                try:
                    frame = next(frames, None)
                except Exception as error:
                    frame, fault = None, _fault_line(error, task)
            cut_short = is_video and self._stop.requested
        status: Status = "failed" if fault else "interrupted" if cut_short else "done"
        return Outcome(status, fault, count, with_faces, b"".join(lines))

    def _detect(self, task: Task) -> Iterator[Frame]:
        photo = open_photo(str(task.source))
        faces = self._landmarker.detect(photo, boxes=self._settings.search.boxes)
        yield Frame(0, 0.0, photo, faces)

    def _track(self, video: Video) -> Iterator[Frame]:
        tracking, boxes = self._settings.tracking, self._settings.search.boxes
        tracker = self._landmarker.tracker(tracking.tracker, smooth=tracking.smooth, boxes=boxes)
        return map(tracker.annotated, self._watch(video))


def _fault_line(error: Exception, task: Task) -> str:
    """Return one line on the error, which starts with the input as the user named it."""
    if isinstance(error, MemoryError):
        cause = "not enough memory"
    elif isinstance(error, Error | OSError):
        cause = describe(error).removeprefix(f"{task.source}: ").removeprefix(f"{task.label}: ")
    else:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
    # A library's own message may repeat a URL together with its password.
    if isinstance(task.source, str):
        cause = cause.replace(task.source, task.label)
    return f"{task.label}: {cause}"
