import csv
import io
import json
from dataclasses import replace

import av
import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxfacelm import Faces
from mxfacelm.inputs.images import read_image
from mxfacelm.inputs.video import Frame, Video
from mxfacelm.outputs import records
from mxfacelm.outputs.drawing import draw
from mxfacelm.outputs.writers import FORMATS, Subject
from tests.inputs.samples import difference, made_up_faces, pan, portrait, write_clip
from tests.inputs.variants import RGB, VIDEO_FILES

FRAMES = [Frame(i, i / 30, RGB, made_up_faces(i % 3, seed=i)) for i in range(300)]


def write(kind, path, frames, video=None):
    with FORMATS[kind].writer(path, Subject("in/a.jpg", 68, video, 1)) as add:
        for frame in frames:
            add(frame)
    return path


def rows(source, frame, num_points=68):
    text = records.csv_header(num_points) + records.csv_rows(source, frame, num_points)
    return list(csv.DictReader(io.StringIO(text.decode(), newline=""), strict=True))


def test_json(tmp_path):
    none, _, two = map(json.loads, write("json", tmp_path / "a", FRAMES[:3]).read_text().split())
    head = {"format": 1, "source": "in/a.jpg", "frame": 0, "time": 0, "width": 192, "height": 224}
    assert none == {**head, "faces": []}
    faces, face = FRAMES[2].faces, two["faces"][1]
    assert list(face) == ["id", "box", "score", "points", "confidence", "pose"]
    assert (two["frame"], two["time"], face["id"]) == (2, 0.066667, 5)
    assert face["points"] == np.round(face["points"], 2).tolist()
    assert np.allclose(face["points"], faces.points[1], atol=0.006)
    assert np.allclose(face["box"], faces.boxes[1], atol=0.006)
    assert np.allclose(face["confidence"], faces.confidence[1], atol=0.0006)
    pose = [face["pose"][angle] for angle in ("yaw", "pitch", "roll")]
    assert np.allclose([*pose, face["score"]], [*faces.pose[1], faces.scores[1]], atol=0.006)


def test_what_a_model_cannot_give_is_null_or_empty():
    faces = made_up_faces(1, 5)
    faces.points[..., 2] = faces.confidence[:] = faces.scores[:] = np.nan
    frame = Frame(0, 0, RGB, faces)
    (face,), (row,) = json.loads(records.json_line("a", frame))["faces"], rows("a", frame, 5)
    assert {face["points"][4][2], face["confidence"][0], face["pose"]["yaw"], face["score"]} == {
        None
    }
    assert {row["z_4"], row["c_0"], row["yaw"], row["confidence"]} == {""}
    assert draw(RGB, faces).shape == RGB.shape


def test_csv_has_openfaces_columns_and_a_row_for_a_frame_without_faces():
    (empty,), (_, row), faces = rows("a", FRAMES[0]), rows("a", FRAMES[2]), FRAMES[2].faces
    assert list(row)[:7] == ["frame", "face_id", "timestamp", "confidence", "success", "x_0", "x_1"]
    assert [empty[k] for k in ("frame", "success", "x_0", "format")] == ["1", "0", "", "1"]
    assert [row[k] for k in ("frame", "face_id", "success", "width")] == ["3", "5", "1", "192"]
    values = [float(row[k]) for k in ("x_7", "y_7", "z_7", "c_7", "roll", "confidence")]
    expected = [*faces.points[1, 7], faces.confidence[1, 7], faces.pose[1, 2], faces.scores[1]]
    assert values == pytest.approx(expected, abs=0.006)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text('=+-@\t\r\n",; 1aé東nul', min_size=1))
def test_any_file_name_survives_and_is_never_a_formula(name):
    assert json.loads(records.json_line(name, FRAMES[0]))["source"] == name
    (row,) = rows(name, FRAMES[1])
    assert row["source"] in (name, f"./{name}") and row["format"] == "1"
    assert row["source"][0].isalpha() or row["source"][0] == "."


def test_pts_is_one_based(tmp_path):
    folder = write("pts", tmp_path / "a", FRAMES[2:3])
    assert sorted(path.name for path in folder.iterdir()) == ["a_3.pts", "a_5.pts"]
    lines = (folder / "a_5.pts").read_text().splitlines()
    assert [*lines[:3], lines[-1]] == ["version: 1", "n_points: 68", "{", "}"]
    assert np.allclose(np.loadtxt(lines[3:-1]), FRAMES[2].faces.points[1, :, :2] + 1, atol=0.006)


@pytest.mark.parametrize("count", [1, 3, 256, 300])
def test_hdf5(count, tmp_path):
    frames = FRAMES[:count]
    faces = sum((frame.faces for frame in frames), Faces.empty())
    with h5py.File(write("h5", tmp_path / "a", frames)) as file:
        assert dict(file.attrs) == {"format": 1, "source": "in/a.jpg"}
        assert file["frames/time"][:].tolist() == [frame.time for frame in frames]
        assert file["faces/frame"][:].tolist() == [f.index for f in frames for _ in f.faces]
        assert np.array_equal(file["faces/points"], faces.points)
        assert np.array_equal(file["faces/box"], faces.boxes)
        assert np.array_equal(file["faces/id"], faces.ids)


def test_a_point_is_drawn_smoothly_where_it_is():
    points = np.array([[[50.25, 60.5, 0], [150, 150, 0], [150, 60, 0], [50, 150, 0], [99, 150, 0]]])
    faces = replace(made_up_faces(1, 5), points=points)
    dot = draw(np.zeros_like(RGB), faces)[:100, :100, 0].astype(float)
    y, x = (np.mgrid[:100, :100] * dot).sum((1, 2)) / dot.sum()
    assert (x, y) == pytest.approx((50.25, 60.5), abs=0.25)
    assert len(np.unique(dot)) > 8


def test_a_photos_overlay_keeps_its_colours_and_leaves_the_input_alone(tmp_path):
    image = portrait()
    overlay = write("overlay", tmp_path / "a", [Frame(0, 0, image, FRAMES[1].faces)])
    assert difference(read_image(overlay), draw(RGB, FRAMES[1].faces)) < 9
    assert np.array_equal(image, RGB)


def overlay_of(clip):
    with Video(clip, sound=True) as video:
        path = write("overlay", clip.with_name("overlay"), video, video)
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
