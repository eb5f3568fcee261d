"""The experiment of Cai et al., section 3.3: DTD against detection frame by frame.

Both use Viola-Jones and the cascade and, as in the paper, take one face a frame.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from experiments import report
from experiments.workspace import SOURCES, Missing, Workspace, explain, options
from mxfacelm import Faces, Landmarker
from mxfacelm.common import command
from mxfacelm.common.files import atomic
from mxfacelm.geometry import box_sizes, five_points, resized, tight_boxes
from mxfacelm.inputs.video import Video
from mxfacelm.outputs.drawing import draw
from mxfacelm.training.records import Records

METHODS = {"frame by frame": "none", "DTD": "dtd"}
PAPER_SIZE = (1280, 720)
SHOWN_FRAMES = 4
HEADERS = {
    "clip": "Clip",
    "method": "Method",
    "figures": "Figures",
    "frames": "Frames",
    "ms": "ms a frame",
    "speed": "Speed",
    "with_face": "With a face",
    "error": "Mean error",
    "median_error": "Median error",
}
_THEIRS = {"clip": "a 300-VW video, 1280×720", "figures": "published", "frames": 2798}
PUBLISHED = [
    _THEIRS | {"method": "frame by frame", "ms": "133.77", "speed": "1.00×"},
    _THEIRS | {"method": "DTD", "ms": "39.93", "speed": "3.35×"},
]

Frames = Iterable[tuple[np.ndarray, np.ndarray | None]]
"""Each RGB frame, and its 68 true points if they are known."""


@dataclass
class Tally:
    """One method on one clip."""

    seconds: list[float] = field(default_factory=list)
    found: int = 0
    errors: list[float] = field(default_factory=list)

    def add(self, seconds: float, faces: Faces, truth: np.ndarray | None) -> None:
        self.seconds.append(seconds)
        self.found += bool(len(faces))
        if len(faces) and truth is not None:
            misses = (five_points(faces.points[0]) - five_points(truth))[:, :2]
            size = box_sizes(tight_boxes(truth))
            self.errors.append(100 * np.linalg.norm(misses, axis=1).mean() / size)

    def row(self, baseline: Tally) -> report.Row:
        return {
            "figures": "measured",
            "frames": len(self.seconds),
            "ms": f"{1000 * np.mean(self.seconds):.2f}",
            "speed": f"{sum(baseline.seconds) / sum(self.seconds):.2f}×",
            "with_face": f"{self.found / len(self.seconds):.1%}",
            "error": f"{np.mean(self.errors):.2f}" if self.errors else "",
            "median_error": f"{np.median(self.errors):.2f}" if self.errors else "",
        }


def clip_frames(path: Path, pad: bool) -> Frames:
    """A video file's frames; with `pad`, scaled and padded to the paper's size."""
    with Video(path) as video:
        for frame in video:
            image = frame.image
            yield (
                np.asarray(ImageOps.pad(Image.fromarray(image), PAPER_SIZE)) if pad else image,
                None,
            )


def labelled_clips(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, Frames]]:
    """The named videos of a 300-VW record set, or all."""
    records = Records(folder)
    videos = [name.split("/")[0] for name in records.names]
    for video, indices in groupby(range(len(records)), videos.__getitem__):
        if not names or video in names:
            yield video, ((s.decode(), s.points) for s in map(records.__getitem__, list(indices)))


def compare(landmarker: Landmarker, frames: Frames, picture: Path) -> dict[str, Tally]:
    """Give each frame to both methods in turn, and save a few frames side by side.

    The frames are the first and, at least 25 frames apart, those where only one method has a face.
    """
    trackers = {method: landmarker.tracker(kind) for method, kind in METHODS.items()}
    tallies = {method: Tally() for method in METHODS}
    shown: dict[int, np.ndarray] = {}
    for index, (image, truth) in enumerate(tqdm(frames, picture.stem, disable=None, leave=False)):
        found = {}
        for method, tracker in trackers.items():
            start = time.perf_counter()
            found[method] = tracker.update(image)
            tallies[method].add(time.perf_counter() - start, found[method], truth)
        differ = len({len(faces) for faces in found.values()}) > 1
        if not shown or (differ and len(shown) < SHOWN_FRAMES and index >= max(shown) + 25):
            shown[index] = np.hstack([panel(image, f, f"{m}: {index}") for m, f in found.items()])
    if shown:
        with atomic(picture) as draft:
            Image.fromarray(np.vstack(list(shown.values()))).save(draft)
    return tallies if shown else {}


def panel(image: np.ndarray, faces: Faces, caption: str) -> np.ndarray:
    """A captioned overlay, 640 px wide."""
    small = resized(draw(image, faces), 640 / image.shape[1])
    return cv2.putText(small, caption, (8, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 0), 2)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options(__doc__)
    add = parser.add_argument
    add("--clips", type=Path, nargs="+", default=[], help="your own videos, in place of 300-VW")
    add("--pad", action="store_true", help="scale and pad --clips to the paper's 1280×720")
    add("--videos", nargs="+", default=[], metavar="ID", help="of 300-VW (default: all)")
    add("--skip", type=int, default=0, help="leave out this many frames at each clip's start")
    add("--frames", type=int, help="stop each clip after this many frames")
    add("--model", default="cascade", help="default: cascade")
    add("--detector", default="viola-jones", help="default: viola-jones")
    args = parser.parse_args(argv)
    space = Workspace.of(args)

    clips: Iterable[tuple[str, Frames]]
    if args.clips:
        suffix = " at 1280×720" if args.pad else ""
        clips = [(path.name + suffix, clip_frames(path, args.pad)) for path in args.clips]
    elif folder := space.record_folder("300vw"):
        clips = labelled_clips(folder, args.videos)
    else:
        need = (
            f"300-VW from the iBUG group, unpacked as {space.data / SOURCES['300vw']}; or --clips"
        )
        return explain("dtd", space, Missing([need]))

    landmarker = Landmarker(args.model, args.detector, max_faces=1)
    rows = []
    for clip, frames in clips:
        picture = space.runs / "dtd" / f"{clip}.jpg"
        tallies = compare(landmarker, islice(islice(frames, args.skip, None), args.frames), picture)
        for method, tally in tallies.items():
            names = {"clip": f"{clip}, from frame {args.skip}" if args.skip else clip}
            rows.append(names | {"method": method} | tally.row(tallies["frame by frame"]))
    if not rows:
        parser.error("no frames were found; check --videos, --skip and --frames")
    rows += PUBLISHED
    page = [
        "# DTD against frame by frame",
        "`SCALE=smoke`: **a check of the pipeline, not a result**." * (space.scale == "smoke"),
        f"Landmarks by `{args.model}`, faces by `{args.detector}`, on {report.processor()}. Times "
        "leave out decoding. *With a face* counts any reported face, right or wrong. Errors are "
        "the five points' mean distance in percent of the true box's size, over frames with a "
        "face. Rows marked *published* are Cai et al.'s figures from their own machine.",
        report.markdown(rows, HEADERS),
    ]
    report.publish(space.results / "dtd", page, rows, list(HEADERS))
    print(f"Side-by-side frames are in {space.runs / 'dtd'}")
    return 0


if __name__ == "__main__":
    command.run(main)
