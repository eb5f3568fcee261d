"""Overlays of photos and video, with the source's timing and sound."""

import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pytest

from mxfacelm.geometry.pictures import resized
from mxfacelm.inputs.images import read_image
from mxfacelm.inputs.orientation import Orientation
from mxfacelm.inputs.video import Frame, Video
from mxfacelm.inputs.yuv import YuvPicture
from mxfacelm.outputs.drawing import draw, drawn_box
from mxfacelm.outputs.formats import Style
from mxfacelm.outputs.planes import drawn_planes
from tests.inputs.samples import difference, made_up_faces, pan, portrait, write_clip
from tests.inputs.variants import RGB, VIDEO_FILES
from tests.outputs.writing import write


@pytest.mark.parametrize(("points", "other"), [("2d", "3d"), ("3d", "2d")])
def test_a_photos_overlay_shows_the_chosen_points_and_leaves_the_input(points, other, tmp_path):
    image, faces = portrait(), made_up_faces(1)
    faces = replace(faces, points_2d=faces.points[..., :2] / 2)
    frames = [Frame(0, 0, image, faces)]
    overlay = read_image(write("overlay", tmp_path / "a", frames, style=Style(points)))
    assert difference(overlay, draw(RGB, faces, points)) < 9
    assert difference(overlay, draw(RGB, faces, other)) > 12
    assert np.array_equal(image, RGB)


def test_a_photo_that_is_too_long_for_jpeg_is_scaled_down(tmp_path):
    path = write("overlay", tmp_path / "a", [Frame(0, 0, np.zeros((8, 70_000, 3), np.uint8))])
    assert read_image(path).shape[1] == 65_500


def overlay_of(clip, **excerpt):
    with Video(clip, sound=True, **excerpt) as video:
        path = write("overlay", clip.with_name("overlay"), video, video=video)
    with Video(path) as video:
        return path, list(video)


@pytest.mark.parametrize("name", ["bt709.mp4", "turned90.mp4", "odd.webm", "animated.gif"])
def test_a_videos_overlay_is_upright_h264_that_starts_playing_at_once(name, tmp_path):
    make, expected = VIDEO_FILES[name]
    make(tmp_path / name)
    path, frames = overlay_of(tmp_path / name)
    assert len(frames) == 3
    assert difference(frames[2].image[: len(expected), : expected.shape[1]], expected) < 6
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    with av.open(str(path)) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, file.duration) == ("h264", "yuv420p", 120_000)


@pytest.mark.parametrize("name", ["plain.mp4", "bt709.mp4", "turned90.mp4", "mirrored.mp4"])
@pytest.mark.parametrize("shift", [0, 61, -75, 900, np.nan])
def test_drawing_on_the_planes_is_like_drawing_in_rgb(name, shift, tmp_path):
    VIDEO_FILES[name][0](tmp_path / name)
    with Video(tmp_path / name) as video:
        frame = next(iter(video))
    faces = made_up_faces(2)
    faces = replace(faces, points=faces.points + shift, pupils=faces.pupils + shift)
    planes, before = drawn_planes(frame.picture, faces, "3d"), frame.image
    planes.colorspace = 1 if frame.picture.is_bt709 else 6
    overlay = resized(YuvPicture(planes, Orientation()), 1)
    expected = draw(before, faces, ids=True)
    assert difference(overlay, expected) < 0.2 + difference(before, expected) / 2
    assert np.array_equal(resized(frame.picture, 1), before)


@pytest.mark.parametrize("scale", [0.05, 0.5, 4])
@pytest.mark.parametrize("corner", [-3, 300])
def test_a_faces_box_holds_all_that_is_drawn_of_it(scale, corner):
    face = made_up_faces(1)
    points, pupils = (corner + scale * (each - 40) for each in (face.points, face.pupils))
    face = replace(face, points=points, pupils=pupils, ids=np.array([8888]))
    canvas = draw(np.zeros((1200, 1200, 3), np.uint8), face, ids=True)
    x0, y0, x1, y1 = drawn_box(face, "3d").clip(0).astype(int)
    assert canvas[y0:y1, x0:x1].sum() == canvas.sum() > 0


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p"])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", "smpte170m"), ("ITU709", "bt709")])
def test_the_overlay_keeps_strong_colours(pix_fmt, matrix, tag, tmp_path):
    green = np.full((64, 64, 3), (30, 200, 60), np.uint8)
    colour = {"colour": {"dst_colorspace": matrix}, "options": {"colorspace": tag}}
    _, (frame,) = overlay_of(write_clip(tmp_path / "a.mp4", [green], pix_fmt=pix_fmt, **colour))
    assert difference(frame.image, green) < 3


def test_the_overlay_keeps_a_variable_frame_rate(tmp_path):
    times = [0, 20, 70, 500, 510, 1400]
    _, frames = overlay_of(write_clip(tmp_path / "a.mkv", pan(6), milliseconds=times))
    assert [1000 * frame.time for frame in frames] == pytest.approx(times)


def test_the_overlay_fits_a_new_frame_size_into_the_first(tmp_path):
    wide = np.hstack([RGB, RGB])
    parts = [write_clip(tmp_path / "a.h264", [image] * 2).read_bytes() for image in (RGB, wide)]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    last = overlay_of(tmp_path / "a.h264")[1][-1].image
    assert last[:50].max() < 20 and difference(last[56:168, :96], portrait(96, 112)) < 10


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "libopus"), ("a.ts", "ac3")],
)
def test_the_overlay_keeps_the_sound_in_step(name, codec, tmp_path):
    path, frames = overlay_of(write_clip(tmp_path / name, pan(25), sound=codec))
    with av.open(str(path)) as file:
        assert file.streams.audio[0].codec_context.name == "aac"
        blocks = list(file.decode(audio=0))
    samples = np.concatenate([block.to_ndarray()[0] for block in blocks])
    beep = blocks[0].time + np.argmax(np.abs(samples) > 0.1) / 48000
    assert beep - frames[0].time == pytest.approx(0.5, abs=0.025)
    assert len(samples) / 48000 == pytest.approx(1, abs=0.08)


def loud_times(path):
    """Return the times of the sound's blocks in which the beep is heard, and their length."""
    with av.open(str(path)) as file:
        blocks = [b for b in file.decode(audio=0) if np.abs(b.to_ndarray()).max() > 0.1]
    return np.array([block.time for block in blocks]), blocks[0].samples / 48000


def test_an_excerpts_overlay_starts_at_zero_with_its_own_sound(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", pan(30), sound="aac")
    path, frames = overlay_of(clip, start=0.4, end=0.8, every=2)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.08, 0.16, 0.24, 0.32])
    times, _ = loud_times(path)
    assert (times[0], times[-1]) == pytest.approx((0.1, 0.4), abs=0.04)


def joined(path, offset):
    """Join two recordings of a second each, whose timestamps lie `offset` seconds apart."""
    options = ({"output_ts_offset": str(1 + seconds)} for seconds in (0, offset))
    parts = [
        write_clip(path, pan(25), sound="aac", container_options=each).read_bytes()
        for each in options
    ]
    path.write_bytes(b"".join(parts))
    return path


@pytest.mark.parametrize("offset", [0, 3600, 8 * 3600])
def test_joined_recordings_keep_all_their_sound_in_step(offset, tmp_path):
    path, frames = overlay_of(joined(tmp_path / "a.ts", offset))
    times, length = loud_times(path)
    assert len(frames) == 50 and len(times) * length == pytest.approx(1, abs=0.15)
    for first in frames[0], frames[25]:
        assert times[times > first.time + 0.2][0] - first.time == pytest.approx(0.5, abs=0.07)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_a_gap_in_the_timestamps_takes_no_memory(tmp_path):
    program = """
import re, sys
from pathlib import Path
from mxfacelm.inputs.video import Video
from mxfacelm.outputs.formats import FORMATS, Subject
for name in sys.argv[1:]:
    with Video(name, sound=True) as video:
        with FORMATS["overlay"].writer(Path(name + ".mp4"), Subject(name, 68, video, 1)) as write:
            list(map(write, video))
    print(re.search(r"VmHWM:\\s*([0-9]+) kB", Path("/proc/self/status").read_text())[1])
"""
    clips = joined(tmp_path / "a.ts", 1), joined(tmp_path / "b.ts", 3600)
    peaks = subprocess.check_output([sys.executable, "-c", program, *clips], text=True)
    without, with_gap = map(int, peaks.split())
    assert with_gap - without < 40_000
