"""Times our Python interface beside MediaPipe's and YuNet's, on decoded pictures."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

type Case = dict[str, Any]

STILLS = [((450, 450), 1, 1, 100), ((1024, 768), 6, None, 10), ((4000, 3000), 6, None, 3)]
"""For each made-up photo: its size, its faces, the limit on faces, and how often it is shown."""
VIDEOS = [
    ((320, 240), 1, 1), ((1280, 720), 1, 1), ((1280, 720), 1, None), ((1280, 720), 3, 3),
    ((1920, 1080), 10, 10), ((3840, 2160), 1, 1),
]  # fmt: skip
"""For each made-up clip: its size, its faces, and the limit on faces."""


def title(size: tuple[int, int], faces: int) -> str:
    """Describe a made-up picture."""
    return f"{size[0]}×{size[1]}, {faces} face" + "s" * (faces > 1)


def cases(photos: Sequence[str], clips: Sequence[str]) -> Iterator[tuple[str, Case]]:
    """Yield each case with its title.

    A folder of photos or a clip is `PATH` or `PATH:LIMIT`. The limit on faces is 1 by default, and
    0 means that there is none.
    """
    for size, faces, limit, laps in STILLS:
        case = {"size": size, "faces": faces, "limit": limit, "distinct": 2, "laps": laps}
        yield f"still {title(size, faces)}", {"kind": "still", **case}
    for size, faces, limit in VIDEOS:
        case = {"size": size, "faces": faces, "limit": limit, "distinct": 30, "laps": 5}
        yield f"video {title(size, faces)}", {"kind": "video", **case}
    for kind, key, sources in ("still", "photos", photos), ("video", "clip", clips):
        for source in sources:
            name, _, count = source.partition(":")
            path = Path(name).resolve(strict=True)
            yield path.name, {"kind": kind, key: str(path), "limit": int(count or 1) or None}


def contest(python: str, tool: str, case: Case) -> dict[str, float] | None:
    """Run a tool on a case in the given interpreter. Return None if it is not installed there."""
    if not Path(python).exists():
        return None
    command = [python, "-m", "benchmarks.contestant", tool, json.dumps(case)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if "ModuleNotFoundError" in done.stderr:
        return None
    if done.returncode:
        raise RuntimeError(f"{tool} failed on {case}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def cell(result: dict[str, float] | None) -> str:
    """Show the milliseconds for one picture, with the faces found in brackets."""
    return f"{result['ms']:.2f} ({result['faces']:.1f})" if result else "skipped"


def speed_rows(
    peers: str, photos: Sequence[str], clips: Sequence[str], yunet: str | None
) -> Iterator[dict[str, str]]:
    """Yield each case's times. The ratio is MediaPipe's time over that of `lite`."""
    for name, case in cases(photos, clips):
        ours, theirs = contest(sys.executable, "mxfacelm", case), contest(peers, "MediaPipe", case)
        row = {"Input": name, "Limit": str(case["limit"] or "none"), "lite": cell(ours)}
        row["MediaPipe"] = cell(theirs)
        row["Ratio"] = f"{theirs['ms'] / ours['ms']:.1f}x" if ours and theirs else ""
        row["accurate"] = cell(contest(sys.executable, "mxfacelm", {**case, "model": "accurate"}))
        if case["kind"] == "still":
            boxes = contest(sys.executable, "YuNet", {**case, "yunet": yunet}) if yunet else None
            row["YuNet, boxes only"] = cell(boxes)
        yield row


def steadiness_rows(peers: str) -> Iterator[dict[str, str]]:
    """Yield each tool's jitter and lag, in percent of face size."""
    for python, tool in [(sys.executable, "mxfacelm"), (peers, "MediaPipe")]:
        result = contest(python, tool, {"kind": "steadiness", "limit": 1})
        cells = {k.title(): f"{result[k]:.3f}" if result else "skipped" for k in ("jitter", "lag")}
        yield {"Tool": tool, **cells}
