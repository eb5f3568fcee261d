"""Find facial landmarks in photos, folders, videos, cameras and streams."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from mxfacelm import __version__
from mxfacelm.common import command
from mxfacelm.common.limits import MAX_FACES, SMALLEST_MIN_FACE
from mxfacelm.errors import Error
from mxfacelm.jobs.run import run_job
from mxfacelm.jobs.settings import Excerpt, Search, Settings, Tracking
from mxfacelm.outputs.formats import FORMATS, Style
from mxfacelm.runtime import store


def _formats(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    if not names or not set(names) <= FORMATS.keys():
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of {', '.join(FORMATS)}")
    return names


def _device(text: str) -> str:
    try:
        store.gpu_index(text)
    except Error as error:
        raise argparse.ArgumentTypeError(error) from None
    return text


def _box(text: str) -> tuple[float, ...]:
    try:
        x0, y0, x1, y1 = box = tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four numbers X0,Y0,X1,Y1") from None
    if not (x0 < x1 and y0 < y1 and all(map(math.isfinite, box))):
        raise argparse.ArgumentTypeError(f"{text!r} needs corners with X0 < X1 and Y0 < Y1")
    return box


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seconds(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, 0 or more")
    return float(text)


def _probability(text: str) -> float:
    if not 0 <= _number(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _model(text: str) -> str:
    """Make a run's folder absolute, so that it means the same to a cluster's workers."""
    return str(store.portable(text)) if text and Path(text).is_dir() else text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mxfacelm infer",
        description=__doc__,
        epilog="Exit status: 0 done (no face is not an error), 1 some input failed, "
        "2 wrong usage, 130 stopped. Run again, it skips what is finished.",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"mxfacelm {__version__}")
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a photo, video, folder, camera index, URL, or numbered images such as f_%%04d.png",
    )

    add = parser.add_argument_group("results").add_argument
    add("-o", "--output", type=Path, metavar="DIR", help="default: ./landmarks")
    add("--format", type=_formats, help=f"any of {','.join(FORMATS)}; default: overlay,json")
    add(
        "--points",
        choices=["2d", "3d"],
        default=Style.points,
        help="the points in overlays and .pts files; default: %(default)s",
    )
    add(
        "--crop",
        choices=["arcface", "ffhq"],
        help="the alignment of --format crops: arcface (112 px, default) or ffhq (1024 px)",
    )
    add("--stdout", action="store_true", help="JSON Lines on standard output, and no files")
    add("--show", action="store_true", help="show the overlay in a window; q quits")

    add = parser.add_argument_group("faces").add_argument
    add(
        "--model",
        type=_model,
        default=Search.model,
        help="lite (default), accurate, another bundled model, or a trained run's folder",
    )
    add(
        "--detector",
        type=_model,
        default=Search.detector,
        help="lite (default), viola-jones or a trained run",
    )
    add(
        "--box",
        type=_box,
        action="append",
        metavar="X0,Y0,X1,Y1",
        help="your own face box, in place of the detector's; repeatable; a video's first frame",
    )
    add(
        "--min-face",
        type=_positive,
        metavar="PX",
        help="the smallest face to look for; default: 20, and more in a large picture",
    )
    add("--max-faces", type=_positive, metavar="N", help="the most faces in a picture")
    add(
        "--min-score",
        type=_probability,
        metavar="P",
        help="the lowest score that counts as a face; default: 0.5 with the default model",
    )

    add = parser.add_argument_group("video").add_argument
    add("--start", type=_seconds, metavar="SECONDS", help="skip the frames before this time")
    add("--end", type=_seconds, metavar="SECONDS", help="stop before this time")
    add("--every", type=_positive, default=1, metavar="N", help="use only every Nth frame")
    add(
        "--tracker",
        choices=["flow", "dtd", "none"],
        default=Tracking.tracker,
        help="flow (default), dtd (Cai et al.) or none (frame by frame)",
    )
    add("--no-smooth", action="store_true", help="leave a video's landmarks unsmoothed")

    add = parser.add_argument_group("hardware").add_argument
    add("--device", type=_device, default=Search.device, help="cpu (default), gpu or gpu:N")
    add("--jobs", type=_positive, metavar="N", help="spread the files over N processes")
    add("--cluster", metavar="ADDRESS", help="spread the files over a Dask scheduler's workers")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    if "" in args.inputs:  # An unset shell variable would otherwise mean the whole folder.
        parser.error("an INPUT is empty")
    if args.stdout and (args.output or args.format not in (None, ("json",))):
        parser.error("--stdout writes JSON Lines and no files: leave out -o and --format")
    if (args.min_face or math.inf) < SMALLEST_MIN_FACE or (args.max_faces or 0) > MAX_FACES:
        parser.error(
            f"--min-face starts at {SMALLEST_MIN_FACE}, and --max-faces ends at {MAX_FACES}"
        )
    if args.end is not None and args.end <= (args.start or 0):
        parser.error("--end must be later than --start")
    if args.crop and "crops" not in (args.format or ()):
        parser.error("--crop needs --format crops")
    if args.jobs and args.cluster:
        parser.error("give --jobs or --cluster, not both")
    if args.show and (args.cluster or (args.jobs or 1) > 1):
        parser.error("--show takes one input at a time: leave out --jobs and --cluster")
    search = Search(
        model=args.model,
        detector=args.detector,
        device=args.device,
        min_face=args.min_face,
        max_faces=args.max_faces,
        min_score=args.min_score,
        boxes=tuple(args.box) if args.box else None,
    )
    settings = Settings(
        output=None if args.stdout else (args.output or Path("landmarks")).absolute(),
        formats=args.format or Settings.formats,
        search=search,
        tracking=Tracking(args.tracker, smooth=not args.no_smooth),
        excerpt=Excerpt(args.start or None, args.end, args.every),
        style=Style(args.points, args.crop or Style.crop),
        show=args.show,
    )
    return run_job(args.inputs, settings, args.jobs, args.cluster)


if __name__ == "__main__":
    command.run(main)
