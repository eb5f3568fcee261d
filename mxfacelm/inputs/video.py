"""The one reader for video, which decodes on a thread of its own while the caller works."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from numbers import Integral
from pathlib import Path
from queue import Empty, Queue, ShutDown
from typing import TYPE_CHECKING, Protocol, Self

from mxfacelm.errors import Error
from mxfacelm.inputs import sources
from mxfacelm.inputs.camera import Camera
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.kinds import PHOTO_ENDINGS, VIDEO_ENDINGS
from mxfacelm.inputs.selection import Selection

if TYPE_CHECKING:
    from mxfacelm.inputs.packets import Sound

__all__ = ["Frame", "Video"]

READ_AHEAD = 6
"""How many frames are decoded before they are asked for."""
CLOSING_TIME = 2.0
"""Seconds that `close` waits for the decoding thread, which may be waiting for the network."""


class Reader(Protocol):
    """One kind of source. `Video` describes the attributes, but `length` counts every frame."""

    @property
    def live(self) -> bool: ...
    @property
    def rate(self) -> float: ...
    @property
    def length(self) -> int | None: ...
    @property
    def sound(self) -> Sound | None: ...

    def __iter__(self) -> Iterator[Frame | None]:
        """Yield the selected frames, and None while passing others, so that it can be stopped."""

    def close(self) -> None:
        """Release the source."""


class Video:
    """A context manager that iterates, once, over the `Frame`s of a path, URL or camera index.

    A file gives every selected frame. A live source gives its newest frame, and drops those that
    the caller was not ready for. A damaged or truncated source gives its good frames and then
    raises `Error`.

    Args:
        source: a video or image file, a pattern such as `frame_%04d.png`, a URL or a camera.
        threads: the most threads that the decoder may use.
        sound: whether to gather the sound's packets in `self.sound` for the caller to take.
        start: leave out the frames before this time, in seconds.
        end: leave out the frames at and after this time, in seconds.
        every: keep only the frames whose number is a multiple of this. Numbers and times are
            always those of the whole video.
    """

    def __init__(
        self,
        source: sources.VideoSource,
        threads: int | None = None,
        sound: bool = False,
        start: float | None = None,
        end: float | None = None,
        every: int = 1,
    ) -> None:
        source = sources.parse(source)
        self.name = sources.label(source)
        selection = Selection.checked(start, end, every)
        self.start, self.end, self.every = selection.start, end, selection.every
        if threads is not None and (not isinstance(threads, Integral) or int(threads) < 0):
            raise Error(f"the number of threads is a whole number, not {threads!r}")
        self._reader = reader = _open(source, self.name, selection, int(threads or 0), sound)
        self.live = reader.live
        """True if frames are dropped when the caller is too slow."""
        self.rate = reader.rate
        """The source's nominal frames a second. Each frame has its true time."""
        self.length = reader.length and selection.count(reader.length, reader.rate) or None
        """The number of frames that the iteration is expected to give, or None."""
        self.sound = reader.sound
        self._frames: Queue[Frame] = Queue(READ_AHEAD)
        self._fault: Exception | None = None
        self._stopped = False
        self._thread = threading.Thread(target=self._read, name="decoder", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        while not self._stopped:
            try:
                frame = self._frames.get()
            except ShutDown:
                break
            yield frame
        fault, self._fault = self._fault, None
        if fault and not self._stopped:
            raise fault

    def stop(self) -> None:
        """End the iteration, even while it waits. Any thread or signal handler may call this."""
        self._stopped = True
        # A signal handler may have interrupted the very code that holds the queue's lock.
        threading.Thread(target=self._frames.shutdown, daemon=True).start()

    def close(self) -> None:
        """Stop decoding and release the source."""
        self._stopped = True
        self._frames.shutdown(immediate=True)
        self._thread.join(CLOSING_TIME)
        if not self._thread.is_alive():  # Otherwise the source is freed when its wait ends.
            self._reader.close()

    def _read(self) -> None:
        """Fill the queue. This runs on the decoding thread."""
        try:
            empty = True
            for frame in self._reader:
                if self._stopped:
                    return
                if frame is not None:
                    if self.live:
                        with suppress(Empty):
                            self._frames.get_nowait()
                    self._frames.put(frame)
                    empty = False
            if empty:
                raise Error(f"{self.name}: has no frame in the span of time that was asked for")
        except Exception as error:  # The caller's thread raises it after the last good frame.
            self._fault = error
        finally:
            self._frames.shutdown()


def _open(
    source: Path | str | int, name: str, selection: Selection, threads: int, sound: bool
) -> Reader:
    if isinstance(source, int):
        return Camera(source, name, selection)
    may_be_images = isinstance(source, Path) and not VIDEO_ENDINGS.search(source.name)
    if may_be_images and (reader := _open_images(Path(source), selection)):
        return reader

    from mxfacelm.inputs.decoding import Decoder

    return Decoder(source, name, selection, threads, sound)


def _open_images(path: Path, selection: Selection) -> Reader | None:
    """Return a reader for image files, or None for a source that is left to FFmpeg."""
    from mxfacelm.inputs.pages import Animation, Pages
    from mxfacelm.inputs.stills import NotAnImage, PictureFile

    if files := sources.numbered_files(path):
        return Pages(files, selection) if PHOTO_ENDINGS.search(path.name) else None
    if not sources.is_regular_file(path):
        return None
    try:
        file = PictureFile(path)
    except NotAnImage:
        return None
    with ExitStack() as stack:
        stack.enter_context(file)
        # Cameras write video as JPEG or PNM files end to end, and FFmpeg is faster at GIF.
        if file.format in ("GIF", "JPEG", "PPM") and not PHOTO_ENDINGS.search(path.name):
            return None
        reader = Animation(file, selection) if file.is_animation else Pages(file, selection)
        stack.pop_all()
    return reader
