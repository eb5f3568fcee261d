"""The per-file function: the same in this process, in a pool's worker and on a cluster."""

from __future__ import annotations

import os
import stat
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

import mxfacelm
from mxfacelm.common.command import describe
from mxfacelm.common.files import atomic
from mxfacelm.errors import Error
from mxfacelm.inputs.images import read_image
from mxfacelm.inputs.video import Frame, Video
from mxfacelm.jobs import stopping
from mxfacelm.jobs.inputs import VIDEO_ENDINGS, Task
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.results import Results
from mxfacelm.jobs.settings import Search, Settings
from mxfacelm.outputs.records import json_line
from mxfacelm.outputs.window import Window
from mxfacelm.outputs.writers import FORMATS, Subject, Write, to_stdout

if TYPE_CHECKING:
    from mxfacelm import Landmarker

Watch = Callable[[Video], Iterable[Frame]]
"""Passes a video's frames on, such as through a progress bar."""


@lru_cache(1)
def prepare(settings: Settings) -> Landmarker:
    """Set this process up for a job, once."""
    warnings.filterwarnings("ignore", module="PIL")  # on odd metadata; real faults get a line
    if settings.threads:
        cv2.setNumThreads(settings.threads)
    search = settings.search
    return mxfacelm.Landmarker(
        model=search.model,
        detector=search.detector,
        device=search.device,
        min_face=search.min_face,
        max_faces=search.max_faces,
        threads=settings.threads,
    )


def process(task: Task, settings: Settings, watch: Watch = iter) -> Outcome:
    """Find the faces of one input and write its results, unless that is already done.

    A fault of the input is an outcome. A fault that every input would meet, such as a bad model
    or a full disk, is raised.
    """
    landmarker = prepare(settings)
    try:
        return _process(task, settings, landmarker, watch)
    except Error as error:
        return Outcome("failed", _name_input(error, task))
    except MemoryError:
        return Outcome("failed", f"{task.label}: not enough memory")
    except OSError as error:
        if not error.strerror:
            raise
        place = settings.output / task.name.parent if settings.output else "standard output"
        raise Error(f"can't write to {place}: {error.strerror}") from error


def _process(task: Task, settings: Settings, landmarker: Landmarker, watch: Watch) -> Outcome:
    version = _version(task)
    is_video = _is_video(task, regular_file=version is not None)
    if is_video is None:
        return Outcome("ignored", f"{task.label}: skipped, as it is not a photo or video")
    if settings.output is None:
        return _write(task, is_video, {}, settings, landmarker, watch)

    # A camera, stream or pipe is new each time, so it never takes the name of an earlier one.
    owner = os.path.realpath(str(task.source)) if version else os.urandom(8).hex()
    results = Results(settings.output / task.name, owner)
    stamp = [version, landmarker.fingerprint, repr(settings.search)]
    wanted = {name: FORMATS[name].ending(is_video) for name in settings.formats}
    # What is complete is left alone: this run might be stopped half way.
    missing = {name: end for name, end in wanted.items() if not results.finished(stamp, end)}
    if not missing and not settings.show:
        return Outcome("finished before")
    endings = list(missing.values())
    results.begin(stamp, endings)
    paths = {name: results.path(ending) for name, ending in missing.items()}
    try:
        outcome = _write(task, is_video, paths, settings, landmarker, watch)
    except BaseException:
        results.release()
        raise
    if outcome.status == "done":
        results.finish(stamp, endings)
    elif not outcome.frames:
        results.release()
    return outcome


def _version(task: Task) -> list[int] | None:
    """What changes when a file does; None for a camera, stream or pipe."""
    if not isinstance(task.source, Path):
        return None
    try:
        status = task.source.stat()
    except OSError as error:
        raise Error(f"{task.label}: {error.strerror}") from error
    return [status.st_size, status.st_mtime_ns] if stat.S_ISREG(status.st_mode) else None


def _is_video(task: Task, regular_file: bool) -> bool | None:
    """By the name's ending, or else by the content. None for a folder's other files."""
    if regular_file and isinstance(task.source, Path):
        if task.looks_like_photo:
            return False
        if VIDEO_ENDINGS.search(task.source.name):
            return True

        from mxfacelm.inputs.stills import count_pictures

        if pictures := count_pictures(task.source):
            return pictures > 1
    return True if task.named else None


def _write(
    task: Task,
    is_video: bool,
    paths: dict[str, Path],
    settings: Settings,
    landmarker: Landmarker,
    watch: Watch,
) -> Outcome:
    """Stream the input's frames to `paths`. Whatever ends them, those so far are kept."""
    lines: list[bytes] = []
    count, with_faces, fault = 0, 0, ""
    with ExitStack() as stack:
        video = None
        if is_video:
            video = stack.enter_context(Video(task.source, settings.threads, "overlay" in paths))
            stack.enter_context(stopping.calling(video.stop))
            frames = _track(watch(video), landmarker, settings.search)
        else:
            frames = _detect(task, landmarker, settings.search)
        frame = next(frames, None)  # before any file is made
        if frame is None:
            return Outcome("interrupted")

        subject = Subject(task.label, landmarker.num_points, video, settings.threads)
        drafts = {name: stack.enter_context(atomic(path)) for name, path in paths.items()}
        writers: list[Write] = [
            stack.enter_context(FORMATS[name].writer(draft, subject))
            for name, draft in drafts.items()
        ]
        if settings.output is None:
            emit = to_stdout if is_video else lines.append
            writers.append(lambda frame: emit(json_line(task.label, frame)))
        window = Window(is_video) if settings.show else None
        while frame is not None:
            for write in writers:
                write(frame)
            count, with_faces = count + 1, with_faces + bool(len(frame.faces))
            if window and not window.show(frame):
                stopping.request()
            try:
                frame = next(frames, None)
            except Error as error:
                frame, fault = None, _name_input(error, task)
        cut_short = is_video and stopping.requested()
    if fault or cut_short:
        return Outcome("failed" if fault else "interrupted", fault, count, with_faces)
    return Outcome("done", "", count, with_faces, b"".join(lines))


def _detect(task: Task, landmarker: Landmarker, search: Search) -> Iterator[Frame]:
    image = read_image(str(task.source))
    yield Frame(0, 0.0, image, landmarker.detect(image, boxes=_boxes(search)))


def _track(frames: Iterable[Frame], landmarker: Landmarker, search: Search) -> Iterator[Frame]:
    tracker = landmarker.tracker(search.tracker, smooth=search.smooth, boxes=_boxes(search))
    return map(tracker.annotated, frames)


def _boxes(search: Search) -> np.ndarray | None:
    return None if search.boxes is None else np.array(search.boxes, np.float32)


def _name_input(error: Error, task: Task) -> str:
    """The error's line, starting with the input as the user named it."""
    cause = describe(error).removeprefix(f"{task.source}: ").removeprefix(f"{task.label}: ")
    return f"{task.label}: {cause}"
