"""The clips of the DTD experiment: a user's own videos, or the labelled ones of 300-VW."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from data_prep import vw300
from data_prep.datasets import Options, convert
from data_prep.reading import visible
from experiments.workspace import SOURCES, Missing, Workspace
from mxfacelm.errors import Error
from mxfacelm.inputs.video import Video
from mxfacelm.training.records import MANIFEST, Records

PAPER_SIZE = (1280, 720)
PAPER_FRAMES = 2798
"""The size and the length of Cai et al.'s test video, which they do not name."""

type Frames = Iterable[tuple[np.ndarray, np.ndarray | None]]
"""Each RGB frame, with its true points (68, 2) if they are known."""


def clip_frames(path: Path, pad: bool) -> Frames:
    """Yield a video file's frames. With `pad`, they are scaled and padded to the paper's size."""
    with Video(path) as video:
        for frame in video:
            image = frame.image
            if pad:
                image = np.asarray(ImageOps.pad(Image.fromarray(image), PAPER_SIZE))
            yield image, None


def chosen(lengths: Mapping[str, int], names: Sequence[str]) -> Sequence[str]:
    """Return the named videos, or every one for "all".

    With no names, return the one video whose length is nearest to that of the paper's.
    """
    if list(names) == ["all"]:
        return list(lengths)
    if unknown := set(names) - lengths.keys():
        raise Error(f"300-VW holds no video {min(unknown)}")
    return names or [min(lengths, key=lambda name: abs(lengths[name] - PAPER_FRAMES))]


def labelled_frames(records: Records, video: str) -> Frames:
    """Yield the frames of one video in a record set of 300-VW."""
    for index, name in enumerate(records.names):
        if name.startswith(f"{video}/"):
            sample = records[index]
            yield sample.decode(), sample.xy


def labelled_clips(space: Workspace, names: Sequence[str]) -> Iterator[tuple[str, Frames]]:
    """Yield the chosen videos of 300-VW with their names.

    Unless a record set of the whole of 300-VW is there, only these videos are converted.
    """
    whole, source = space.data / "records" / "300vw", space.data / SOURCES["300vw"]
    if space.scale == "smoke":
        space.record_folder("300vw")
    if (whole / MANIFEST).is_file():
        records = Records(whole)
        for video in chosen(Counter(name.split("/")[0] for name in records.names), names):
            yield video, labelled_frames(records, video)
        return
    if not any(source.glob("*")):
        raise Missing([f"300-VW from the iBUG group, unpacked as {source}; or your own CLIPS"])
    lengths = {name: len(visible(f / "annot", "*.pts")) for name, f in vw300.videos(source).items()}
    for video in chosen(lengths, names):
        folder = whole.with_name(f"300vw-{video}")
        if not (folder / MANIFEST).is_file():
            convert("300vw", source, folder, Options(videos=[video]))
        yield video, labelled_frames(Records(folder), video)
