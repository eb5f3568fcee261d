"""The experiment of Cai et al., section 3.3: DTD against detection frame by frame.

Both methods use Viola-Jones and the cascade. As in the paper, they take one face in each frame.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from experiments import report
from experiments.clips import PAPER_FRAMES, Frames, clip_frames, labelled_clips
from experiments.workspace import Missing, Workspace, explain, options
from mxfacelm import Faces, Landmarker
from mxfacelm.common import command
from mxfacelm.common.files import atomic
from mxfacelm.geometry.boxes import box_sizes, tight_boxes
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pictures import resized
from mxfacelm.outputs.drawing import draw

METHODS = {"frame by frame": "none", "DTD": "dtd"}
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
_THEIRS = {"clip": "a 300-VW video, 1280×720", "figures": "published", "frames": PAPER_FRAMES}
PUBLISHED = [
    _THEIRS | {"method": "frame by frame", "ms": "133.77", "speed": "1.00×"},
    _THEIRS | {"method": "DTD", "ms": "39.93", "speed": "3.35×"},
]


@dataclass
class Tally:
    """The times and the errors of one method on one clip."""

    seconds: list[float] = field(default_factory=list)
    found: int = 0
    errors: list[float] = field(default_factory=list)

    def add(self, seconds: float, faces: Faces, truth: np.ndarray | None) -> None:
        """Count one frame, given its true points (68, 2) if they are known."""
        self.seconds.append(seconds)
        self.found += bool(len(faces))
        if len(faces) and truth is not None:
            misses = faces.five_points[0] - IBUG_68.five_points(truth)
            size = box_sizes(tight_boxes(truth))
            self.errors.append(100 * np.linalg.norm(misses, axis=1).mean() / size)

    def row(self, baseline: Tally) -> report.Row:
        """Return the table's row, with the speed as a multiple of the baseline's."""
        return {
            "figures": "measured",
            "frames": len(self.seconds),
            "ms": f"{1000 * np.mean(self.seconds):.2f}",
            "speed": f"{sum(baseline.seconds) / sum(self.seconds):.2f}×",
            "with_face": f"{self.found / len(self.seconds):.1%}",
            "error": f"{np.mean(self.errors):.2f}" if self.errors else "",
            "median_error": f"{np.median(self.errors):.2f}" if self.errors else "",
        }


def compare(landmarker: Landmarker, frames: Frames, picture: Path) -> dict[str, Tally]:
    """Give each frame to both methods in turn, and save a few frames side by side.

    The saved frames are the first one, and then those in which only one method has a face, at
    least 25 frames apart.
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
    """Return a captioned overlay, 640 px wide."""
    small = resized(draw(image, faces), 640 / image.shape[1])
    return cv2.putText(small, caption, (8, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 0), 2)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options(__doc__)
    add = parser.add_argument
    add("--clips", type=Path, nargs="+", default=[], help="your own videos, in place of 300-VW")
    add("--pad", action="store_true", help="scale and pad --clips to the paper's 1280×720")
    add("--videos", nargs="+", default=[], metavar="ID", help="of 300-VW, or all (default: one)")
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
    else:
        clips = labelled_clips(space, args.videos)

    landmarker = Landmarker(args.model, args.detector, max_faces=1)
    rows = []
    try:
        for clip, frames in clips:
            part = islice(islice(frames, args.skip, None), args.frames)
            tallies = compare(landmarker, part, space.runs / "dtd" / f"{clip}.jpg")
            title = f"{clip}, from frame {args.skip}" if args.skip else clip
            for method, tally in tallies.items():
                row = tally.row(tallies["frame by frame"])
                rows.append({"clip": title, "method": method} | row)
    except Missing as missing:
        return explain("dtd", space, missing)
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
