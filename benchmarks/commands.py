"""Times whole commands, from the start of the process to its end."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import files, scenes

type Row = dict[str, str]

DECODE_PHOTOS = """
import pathlib, sys, cv2
for path in pathlib.Path(sys.argv[1]).iterdir(): cv2.imread(str(path))
"""
DECODE_VIDEO = """
import sys, av
with av.open(sys.argv[1]) as file:
    file.streams.video[0].codec_context.thread_type = "AUTO"
    for frame in file.decode(video=0): pass
"""
REENCODE = """
import sys, av
with av.open(sys.argv[1]) as file, av.open(sys.argv[2], "w", format="mp4") as out:
    source = file.streams.video[0]
    stream = out.add_stream("libx264", source.average_rate, {"preset": "superfast", "crf": "21"})
    stream.width, stream.height = source.width, source.height
    source.codec_context.thread_type = stream.codec_context.thread_type = "AUTO"
    for frame in file.decode(source):
        frame.pict_type = 0
        out.mux(stream.encode(frame))
    out.mux(stream.encode())
"""
# The command runs under this small process, because a child inherits its parent's peak memory.
USAGE = """
import os, resource, subprocess, sys
if sys.argv[1] == "one" and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
ROUNDS = 2
"""How many times each of the compared commands runs. The fastest run counts."""
OUTPUT = object()
"""Among a command's arguments, this stands for a new path at each repeat."""


class Cost(NamedTuple):
    """What one run of a command took."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak memory of its largest process."""

    def row(self, title: str) -> Row:
        """Return the figures as a row of a table."""
        times = {"Seconds": f"{self.seconds:.2f}", "CPU seconds": f"{self.cpu_seconds:.2f}"}
        return {"Command": title, **times, "MB": f"{self.megabytes:.0f}"}


def cost_of(arguments: Sequence[object], one_core: bool = False) -> Cost:
    """Run a Python command once."""
    wrapper = [sys.executable, "-S", "-c", USAGE, "one" if one_core else "all", sys.executable]
    with tempfile.TemporaryDirectory() as scratch:
        words = [f"{scratch}/out" if each is OUTPUT else str(each) for each in arguments]
        start = time.perf_counter()
        done = subprocess.run([*wrapper, *words], capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"python {' '.join(words)} failed:\n{done.stderr}")
    cpu_seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def timed(title: str, *arguments: object, repeats: int = 1) -> Row:
    """Return the row of a Python command's fastest run."""
    return min(cost_of(arguments) for _ in range(repeats)).row(title)


def compared(commands: dict[str, list[object]], one_core: bool = False) -> Iterator[Row]:
    """Yield a row for each titled command, with its time as a multiple of the first one's.

    The commands take turns, so that other work on the machine slows them alike.
    """
    rounds = [[cost_of(each, one_core) for each in commands.values()] for _ in range(ROUNDS)]
    costs = [min(runs) for runs in zip(*rounds, strict=True)]
    for title, cost in zip(commands, costs, strict=True):
        yield cost.row(title) | {
            "Ratio": f"{cost.seconds / costs[0].seconds:.2f}x",
            "CPU ratio": f"{cost.cpu_seconds / costs[0].cpu_seconds:.2f}x",
        }


def infer(source: Path, *options: object) -> list[object]:
    """Return the arguments that run `mxfacelm.infer` on a source."""
    return ["-m", "mxfacelm.infer", source, "-o", OUTPUT, *options]


def overhead_rows(scratch: Path) -> Iterator[Row]:
    """Time large photos and 1080p video beside decoding or re-encoding them and nothing else."""
    # Small faces make the command decode a photo twice: reduced, and then whole.
    for face in 560, 140:
        folder = files.write_large_photos(scratch / f"faces-{face}", 40, face)
        title = f"40 JPEGs of 12 megapixels, 6 faces of {face} px, one core: decoding them whole"
        to_json = infer(folder, "--format", "json", "--jobs", 1)
        commands = {title: ["-c", DECODE_PHOTOS, folder], "the same to JSON": to_json}
        yield from compared(commands, one_core=True)
    for megabits in 16, 2:  # as a phone records, and as video is streamed
        clip = files.write_clip(scratch / f"{megabits}.mp4", (1920, 1080), 900, megabits)
        title = f"900 frames of 1080p H.264 at {megabits} Mbit/s: decoding them"
        to_json = infer(clip, "--format", "json")
        yield from compared({title: ["-c", DECODE_VIDEO, clip], "the same to JSON": to_json})
        title = "the same, re-encoded by FFmpeg's libraries at superfast and CRF 21"
        overlay = infer(clip, "--format", "overlay")
        yield from compared(
            {title: ["-c", REENCODE, clip, OUTPUT], "the same to an overlay": overlay}
        )


def photo_rows(scratch: Path, long: bool) -> Iterator[Row]:
    """Time single photos and folders of photos. With `long`, one folder has 20,000."""
    portrait = scenes.PHOTOS / "grace_hopper.jpg"
    yield timed("one portrait, overlay and JSON", *infer(portrait), repeats=3)
    large = files.write_large_photos(scratch / "large", 1, 560)
    yield timed("12 megapixels, 6 faces, overlay and JSON", *infer(large / "0.jpg"), repeats=2)
    for count, jobs in [(1000, 1), (1000, 2), *[(20_000, 2)] * long]:
        photos = files.write_portraits(scratch / f"{count}-{jobs}", count)
        title = f"{count:,} photos of 450×450, overlay and JSON, --jobs {jobs}"
        yield timed(title, *infer(photos, "--jobs", jobs))


def video_rows(scratch: Path, long: bool) -> Iterator[Row]:
    """Time a video file beside excerpts of it. `long` adds 100,000 frames."""
    clip = files.write_clip(scratch / "excerpts.mp4", (1920, 1080), 900, 2)
    to_json = infer(clip, "--format", "json")
    yield timed("900 frames of 1080p H.264 at 2 Mbit/s to JSON", *to_json)
    for part in "--start 27", "--every 10":
        yield timed(f"the same with {part}", *to_json, *part.split())

    for count in (10_000, 100_000) if long else ():
        clip = files.write_clip(scratch / f"{count}.mp4", (160, 120), count, 0.1)
        title = f"{count:,} frames of 160×120 to JSON and HDF5"
        yield timed(title, *infer(clip, "--format", "json,h5"))


def training_rows(scratch: Path) -> Iterator[Row]:
    """Time the conversion of a data set, and a short training run on it."""
    faces, records = files.write_faces(scratch / "faces.h5", 10_000), scratch / "records"
    yield timed("`data_prep`, 10,000 faces of 160 px", "-m", "data_prep", "hdf5", faces, records)
    train = ["-m", "mxfacelm.train", "narrow", "--data", records, "-o", OUTPUT, "--set"]
    yield timed("`train narrow`, 2,000 faces, and export", *train, "epochs=1", "epoch_size=2000")
