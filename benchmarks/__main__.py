"""Time mxfacelm beside its peers, and print the tables. Run it on a quiet machine."""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tabulate import tabulate

from benchmarks import commands, detection, networks, python_api

PARTS = ["speed", "networks", "detection", "steadiness", "commands"]


def show(title: str, rows: Iterable[dict[str, str]]) -> None:
    table = tabulate(list(rows), "keys", "github", disable_numparse=True)
    print(f"## {title}\n\n{table}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "--peers", default="none", help="a Python interpreter that has MediaPipe and face-alignment"
    )
    add("--yunet", help="YuNet's ONNX file, from OpenCV's model zoo")
    add("--tddfa", help="3DDFA_V2's mb1_120x120.onnx")
    add("--wider", type=Path, help="a record set of WIDER FACE, to score detection on")
    add("--clips", nargs="+", default=[], metavar="PATH[:FACES]", help="your own videos")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--long", action="store_true", help="also 20,000 photos and 100,000 frames")
    args = parser.parse_args()
    peers = str(Path(args.peers).absolute())
    if "speed" in args.only:
        rows = python_api.speed_rows(peers, args.clips, args.yunet)
        show("Milliseconds a picture (faces found)", rows)
    if "networks" in args.only:
        show("Milliseconds a face, on one thread", networks.network_rows(peers, args.tddfa))
    if "detection" in args.only:
        show("Detection", detection.detection_rows(args.wider, args.yunet))
    if "steadiness" in args.only:
        show("Steadiness, in percent of face size", python_api.steadiness_rows(peers))
    if "commands" in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            show("Whole commands", commands.command_rows(Path(scratch), args.long))


if __name__ == "__main__":
    main()
