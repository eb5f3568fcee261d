"""Photos, clips and faces for tests, all made from the bundled photos."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import mxfacelm
from mxfacelm import Error, Faces
from mxfacelm.inputs.video import Video

PHOTOS = Path(mxfacelm.__file__).parent / "photos"


def portrait(width=192, height=224):
    """Grace Hopper's head and shoulders, RGB."""
    with Image.open(PHOTOS / "grace_hopper.jpg") as photo:
        return np.array(photo.resize((width, height), box=(64, 0, 448, 448)))


def made_up_faces(count, num_points=68, seed=0):
    random = np.random.default_rng(seed)
    return Faces(
        random.uniform(20, 170, (count, num_points, 3)).astype(np.float32),
        random.random(count, np.float32),
        random.random((count, num_points), np.float32),
        np.arange(count) * 2 + 3,
    )


def difference(a, b):
    """Mean absolute, in grey levels."""
    assert a.shape == b.shape
    return cv2.absdiff(a, b).mean()


def write_clip(
    path,
    images,
    *,
    codec="libx264",
    pix_fmt="yuv420p",
    milliseconds=None,
    matrix=None,
    aspect=None,
    sound=None,
    encore=0,
    options=None,
    colour=None,
    container_options=None,
    title=None,
):
    """25 frames a second, unless `milliseconds` times each. `sound` is the codec of a beep that
    starts half a second in, and outlasts the picture by `encore` milliseconds; `colour` holds the
    arguments of the conversion to YUV."""
    times = list(milliseconds or range(0, 40 * len(images), 40))
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as file:
        file.metadata.update({"title": title} if title else {})
        quality = {"crf": "12", "preset": "veryfast"} if codec == "libx264" else {"b": "3M"}
        stream = file.add_stream(codec, 25, {**quality, **(options or {})})
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt, context.thread_count = pix_fmt, 1
        if milliseconds:
            context.time_base = Fraction(1, 1000)
        if aspect:
            context.sample_aspect_ratio = aspect
        track = file.add_stream(sound, 48000, layout="mono", bit_rate=64000) if sound else None
        for image, time in zip(images, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame = frame.reformat(format=pix_fmt, **(colour or {}))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
        if track:
            clock = np.arange(48 * (times[-1] + 40 + encore), dtype=np.float32) / 48000
            beep = np.sin(clock * 2 * np.pi * 440) * (clock >= 0.5) / 2
            samples = av.AudioFrame.from_ndarray(beep[None], "fltp", "mono")
            samples.sample_rate, samples.pts = 48000, 0
            file.mux(track.encode(samples) + track.encode(None))
    if matrix:  # a, b, c, d of the MP4 track header's matrix
        data, (a, b, c, d) = bytearray(path.read_bytes()), matrix
        at = data.rindex(b"tkhd") + 44
        data[at : at + 20] = (np.array([a, b, 0, c, d]) << 16).astype(">i4").tobytes()
        path.write_bytes(data)
    return path


def read_frames(source, **arguments):
    with Video(source, **arguments) as video:
        return list(video)


def read_until_error(source, **arguments):
    """The frames of a video that must end with an `Error`, and that error's message."""
    frames = []
    with Video(source, **arguments) as video, pytest.raises(Error) as caught:
        for frame in video:
            frames.append(frame)
    return frames, str(caught.value)


def pan(count, side=None):
    """The portrait, moving a pixel to the right in each frame."""
    image = portrait(side, side) if side else portrait()
    return [np.roll(image, i, axis=1) for i in range(count)]


def truncate(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    return path
