"""Writes the files on which whole commands are timed, from the bundled photos."""

import os
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path

import av
import cv2
import h5py
import numpy as np

from benchmarks import scenes
from mxfacelm import Landmarker

RATE = 30
"""The clips' frames a second. A head also sways once in this many frames."""


def write_clip(path: Path, size: tuple[int, int], frames: int, megabits: float) -> Path:
    """Write an H.264 clip of one swaying face, with sensor noise to spend its bit rate on.

    Only one second is encoded. Its packets are then repeated, as a key frame begins each second.
    """
    second = path.with_suffix(".second.mp4")
    with av.open(str(second), "w") as file:
        stream = file.add_stream("libx264", RATE, {"preset": "veryfast", "b": f"{megabits}M"})
        stream.codec_context.width, stream.codec_context.height = size
        for i, image in enumerate(scenes.swaying(size, 1, RATE)):
            turn = cv2.getRotationMatrix2D((0, 0), i / 60, 1)  # so that the backdrop moves too
            moved = cv2.warpAffine(next(scenes.noisy(image, 1, 3)), turn, size)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(moved.astype("uint8"), "rgb24")))
        file.mux(stream.encode())
    with av.open(str(second)) as source, av.open(str(path), "w") as file:
        copy = file.add_stream_from_template(source.streams.video[0])
        for packet in islice(_repeated(second), frames):
            packet.stream = copy
            file.mux(packet)
    return path


def _repeated(second: Path) -> Iterable[av.Packet]:
    """Yield the packets of a clip of one second again and again, with rising timestamps."""
    for lap in count():
        with av.open(str(second)) as source:
            for packet in source.demux(video=0):
                if packet.pts is not None and packet.dts is not None:
                    shift = int(lap / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    yield packet


def _write_photos(folder: Path, images: Iterable[np.ndarray], total: int) -> Path:
    """Write the images as JPEG files, and link to them until the folder holds `total` files."""
    folder.mkdir()
    for distinct, image in enumerate(images, 1):
        cv2.imwrite(str(folder / f"{distinct - 1}.jpg"), image[..., ::-1])
    for i in range(distinct, total):
        os.link(folder / f"{i % distinct}.jpg", folder / f"{i}.jpg")
    return folder


def write_portraits(folder: Path, total: int) -> Path:
    """Write a folder of 450×450 portraits."""
    return _write_photos(folder, scenes.swaying((450, 450), 1, RATE), total)


def write_large_photos(folder: Path, total: int, face: int) -> Path:
    """Write a folder of 12-megapixel photos of six faces that are `face` pixels in size.

    Noise gives the files a real photo's length.
    """
    size = (4000, 3000)
    heads = [(who, x, y, face) for who, x, y, _ in scenes.crowd(size, 6)]
    return _write_photos(folder, scenes.noisy(scenes.scene(size, heads), 1), total)


def write_faces(path: Path, total: int) -> Path:
    """Write an HDF5 file that holds one model-labelled portrait many times over."""
    image = next(scenes.swaying((160, 160), 1, 1))
    encoded = cv2.imencode(".jpg", image[..., ::-1])[1].ravel()
    with h5py.File(path, "w") as file:
        file["names"] = [f"{i}.jpg" for i in range(total)]
        file["points"] = Landmarker().detect(image).points.repeat(total, 0)
        file["image_bytes"] = np.tile(encoded, total)
        file["image_offsets"] = len(encoded) * np.arange(total + 1)
    return path
