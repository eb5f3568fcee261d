"""Whole commands, from the start of the process to its end."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import cv2
import h5py
import numpy as np

from benchmarks import scenes
from mxfacelm import Landmarker

DECODE = """
import sys, av
with av.open(sys.argv[1]) as file:
    file.streams.video[0].codec_context.thread_type = "AUTO"
    for frame in file.decode(video=0): pass
"""
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(title: str, *arguments: Any, repeats: int = 1) -> dict[str, str]:
    """The best time of a Python command, and the peak memory of its largest process.

    An iterator among the arguments gives each repeat its next value.
    """
    times = []
    for _ in range(repeats):
        words = [str(next(a) if isinstance(a, Iterator) else a) for a in arguments]
        start = time.perf_counter()
        # A small process in between, because a child begins with its parent's peak.
        command = [sys.executable, "-S", "-c", PEAK, sys.executable, *words]
        peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
        times.append(time.perf_counter() - start)
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return {"Command": title, "Seconds": f"{min(times):.2f}", "MB": f"{megabytes:.0f}"}


def write_clip(path: Path, size: tuple[int, int], frames: int, megabits: float) -> Path:
    """An H.264 clip of one swaying face, with sensor noise to spend its bit rate on."""
    loop = [next(scenes.noisy(frame, 1, 3)) for frame in scenes.swaying(size, 1, 30)]
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast", "b": f"{megabits}M"})
        stream.codec_context.width, stream.codec_context.height = size
        for i, image in enumerate(islice(cycle(loop), frames)):
            moved = cv2.warpAffine(image, cv2.getRotationMatrix2D((0, 0), i % 60 / 60, 1), size)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(moved.astype("uint8"), "rgb24")))
        file.mux(stream.encode())
    return path


def write_photos(folder: Path, count: int) -> Path:
    """A folder of 450×450 portraits: links to 30 distinct files."""
    folder.mkdir()
    for i, image in enumerate(scenes.swaying((450, 450), 1, 30)):
        cv2.imwrite(str(folder / f"{i}.jpg"), image[..., ::-1])
    for i in range(30, count):
        os.link(folder / f"{i % 30}.jpg", folder / f"{i}.jpg")
    return folder


def write_faces(path: Path, count: int) -> Path:
    """An HDF5 file of one model-labelled portrait, many times over."""
    image = next(scenes.swaying((160, 160), 1, 1))
    encoded = cv2.imencode(".jpg", image[..., ::-1])[1].ravel()
    with h5py.File(path, "w") as file:
        file["names"] = [f"{i}.jpg" for i in range(count)]
        file["points"] = Landmarker().detect(image).points.repeat(count, 0)
        file["image_bytes"] = np.tile(encoded, count)
        file["image_offsets"] = len(encoded) * np.arange(count + 1)
    return path


def command_rows(scratch: Path, long: bool) -> Iterator[dict[str, str]]:
    """With `long`, also 20,000 photos and 100,000 frames."""
    outputs = (scratch / f"out{i}" for i in range(1000))

    def infer(title: str, source: Path, *options: Any, repeats: int = 1) -> dict[str, str]:
        return timed(
            title, "-m", "mxfacelm.infer", source, "-o", outputs, *options, repeats=repeats
        )

    yield infer("one portrait, overlay and JSON", scenes.PHOTOS / "grace_hopper.jpg", repeats=5)
    large = scenes.scene((4000, 3000), scenes.crowd((4000, 3000), 6))
    cv2.imwrite(str(scratch / "large.jpg"), large[..., ::-1])
    yield infer("12 megapixels, 6 faces, overlay and JSON", scratch / "large.jpg", repeats=3)

    for megabits in 2, 16:  # as streamed, and as a phone records
        clip = write_clip(scratch / f"1080p{megabits}.mp4", (1920, 1080), 900, megabits)
        title = f"1080p H.264 at {megabits} Mbit/s, 900 frames: decoding alone"
        yield timed(title, "-c", DECODE, clip, repeats=3)
        yield infer("the same to JSON", clip, "--format", "json", repeats=3)
        yield infer("the same to an overlay", clip, "--format", "overlay")

    for count in (2000, 20_000)[: 1 + long]:
        photos = write_photos(scratch / f"photos{count}", count)
        for jobs in (1, 2) if count == 2000 else (2,):
            yield infer(
                f"{count:,} photos, overlay and JSON, --jobs {jobs}", photos, "--jobs", jobs
            )

    faces, records = write_faces(scratch / "faces.h5", 10_000), scratch / "records"
    yield timed("`data_prep`, 10,000 faces of 160 px", "-m", "data_prep", "hdf5", faces, records)
    train = ["-m", "mxfacelm.train", "narrow", "--data", records, "-o", next(outputs), "--set"]
    yield timed("`train narrow`, 2,000 faces, and export", *train, "epochs=1", "epoch_size=2000")

    for count in (10_000, 100_000) if long else ():
        clip = write_clip(scratch / f"{count}.mp4", (160, 120), count, 0.1)
        yield infer(f"{count:,} frames of 160×120 to JSON and HDF5", clip, "--format", "json,h5")
