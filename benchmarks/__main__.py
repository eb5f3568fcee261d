"""Times mxfacelm beside its peers, and prints the tables. Run it on a quiet machine."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from tabulate import tabulate

from benchmarks import commands, detection, drawing, ids, networks, python_api

SECTIONS = {
    "speed": "Milliseconds a picture (faces found)",
    "steadiness": "Steadiness, in percent of face size",
    "ids": "Ids",
    "detection": "Detection",
    "networks": "Milliseconds a face, on one thread",
    "drawing": "Milliseconds to draw and to align",
    "overhead": "Whole commands beside decoding and encoding alone",
    "photos": "Whole commands on photos",
    "video": "Whole commands on video",
    "training": "Whole commands that convert and train",
}
"""Each section's name and its title."""


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks", description=__doc__, suggest_on_error=True)
    add = parser.add_argument
    add("--peers", default="none", help="a Python that has MediaPipe and face-alignment")
    add("--yunet", help="YuNet's ONNX file, from OpenCV's model zoo")
    add("--tddfa", help="3DDFA_V2's mb1_120x120.onnx")
    add("--wider", type=Path, help="a record set of WIDER FACE, to score detection on")
    add("--faces", type=Path, help="a record set of faces, to make clips that try the ids")
    add("--clips", nargs="+", default=[], metavar="PATH[:LIMIT]", help="your own videos")
    add("--photos", nargs="+", default=[], metavar="FOLDER[:LIMIT]", help="your own JPEG photos")
    add("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="default: all")
    add("--long", action="store_true", help="also 20,000 photos and 100,000 frames")
    args = parser.parse_args()
    peers = str(Path(args.peers).absolute())
    with tempfile.TemporaryDirectory() as scratch:
        # These are generators, so only the chosen ones do any work.
        rows: dict[str, Iterable[dict[str, str]]] = {
            "speed": python_api.speed_rows(peers, args.photos, args.clips, args.yunet),
            "steadiness": python_api.steadiness_rows(peers),
            "ids": ids.id_rows(args.faces, args.clips),
            "detection": detection.detection_rows(args.wider, args.yunet),
            "networks": networks.network_rows(peers, args.tddfa),
            "drawing": drawing.drawing_rows(),
            "overhead": commands.overhead_rows(Path(scratch)),
            "photos": commands.photo_rows(Path(scratch), args.long),
            "video": commands.video_rows(Path(scratch), args.long),
            "training": commands.training_rows(Path(scratch)),
        }
        for name in dict.fromkeys(args.only):
            start = time.perf_counter()
            table = tabulate(list(rows[name]), "keys", "github", disable_numparse=True)
            print(f"## {SECTIONS[name]}\n\n{table}\n", flush=True)
            print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
