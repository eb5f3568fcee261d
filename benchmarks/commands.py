"""Times whole commands, from the start of the process to its end."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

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
PEAK = """
import os, resource, subprocess, sys
if sys.argv[1] == "one" and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
OUTPUT = object()
"""Among a command's arguments, this stands for a new path at each repeat."""


def timed(title: str, *arguments: object, repeats: int = 1, one_core: bool = False) -> Row:
    """Return the best time of a Python command, and the peak memory of its largest process."""
    times = []
    wrapper = [sys.executable, "-S", "-c", PEAK, "one" if one_core else "all", sys.executable]
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as scratch:
            words = [f"{scratch}/out" if each is OUTPUT else str(each) for each in arguments]
            start = time.perf_counter()
            done = subprocess.run([*wrapper, *words], capture_output=True, text=True)
            times.append(time.perf_counter() - start)
        if done.returncode:
            raise RuntimeError(f"{title} failed:\n{done.stderr}")
    megabytes = int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return {"Command": title, "Seconds": f"{min(times):.2f}", "MB": f"{megabytes:.0f}"}


def infer(source: Path, *options: object) -> list[object]:
    """Return the arguments that run `mxfacelm.infer` on a source."""
    return ["-m", "mxfacelm.infer", source, "-o", OUTPUT, *options]


def compared(row: Row, baseline: Row) -> Row:
    """Return the row with its time as a multiple of the baseline's."""
    return row | {"Over the baseline": f"{float(row['Seconds']) / float(baseline['Seconds']):.2f}x"}


def photo_rows(scratch: Path, long: bool) -> Iterator[Row]:
    """Time single photos and folders of photos. With `long`, one folder has 20,000."""
    portrait = scenes.PHOTOS / "grace_hopper.jpg"
    yield timed("one portrait, overlay and JSON", *infer(portrait), repeats=3)
    large = files.write_large_photos(scratch / "large", 60)
    yield timed("12 megapixels, 6 faces, overlay and JSON", *infer(large / "0.jpg"), repeats=2)

    title = "60 such photos on one core: decoding alone (baseline)"
    yield (decoding := timed(title, "-c", DECODE_PHOTOS, large, one_core=True))
    to_json = infer(large, "--format", "json", "--jobs", 1)
    yield compared(timed("the same to JSON", *to_json, one_core=True), decoding)

    for count, jobs in [(1000, 1), (1000, 2), *[(20_000, 2)] * long]:
        photos = files.write_portraits(scratch / f"{count}-{jobs}", count)
        title = f"{count:,} photos of 450×450, overlay and JSON, --jobs {jobs}"
        yield timed(title, *infer(photos, "--jobs", jobs))


def video_rows(scratch: Path, long: bool) -> Iterator[Row]:
    """Time video files beside decoding and re-encoding alone. `long` adds 100,000 frames."""
    for megabits in 16, 2:  # as a phone records, and as video is streamed
        clip = files.write_clip(scratch / f"{megabits}.mp4", (1920, 1080), 900, megabits)
        title = f"1080p H.264 at {megabits} Mbit/s, 900 frames: decoding alone (baseline)"
        yield (decoding := timed(title, "-c", DECODE_VIDEO, clip))
        yield compared(timed("the same to JSON", *infer(clip, "--format", "json")), decoding)
    for part in "--start 27", "--every 10":
        to_json = infer(clip, "--format", "json", *part.split())
        yield compared(timed(f"the same to JSON, {part}", *to_json), decoding)
    title = "the same, re-encoded by FFmpeg's libraries at superfast and CRF 21 (baseline)"
    yield (encoding := timed(title, "-c", REENCODE, clip, OUTPUT))
    yield compared(timed("the same to an overlay", *infer(clip, "--format", "overlay")), encoding)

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
