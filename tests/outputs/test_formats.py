"""JSON, CSV, HDF5, .pts and crops hold the faces' values, for any layout of points."""

import csv
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxfacelm import align
from mxfacelm.geometry.layouts import Layout
from mxfacelm.inputs.frames import Frame
from mxfacelm.inputs.images import read_image
from mxfacelm.outputs.formats import Style
from tests.inputs.samples import made_up_faces, portrait
from tests.outputs.writing import write

IMAGE = portrait()
LAYOUTS = pytest.mark.parametrize("size", [5, 21, 68, 98])
ATTRIBUTES = {"id": "ids", "box": "boxes", "score": "scores"} | {
    name: name
    for name in "points confidence pose points_2d pupils eye_openness mouth_openness".split()  # noqa: SIM905
}


def frame_of(count, size=68, index=2):
    """Return a frame whose faces have different values in every field."""
    faces, random = made_up_faces(count, size, seed=index), np.random.default_rng(index)
    if size not in (5, 68):
        faces = replace(faces, layout=Layout.custom(range(size), random.normal(size=(size, 3))))
    pupils = random.uniform(0, 99, (count, 2, 2)).astype(np.float32)
    faces = replace(faces, points_2d=faces.points[..., :2] + (3, 7), pupils=pupils)
    return Frame(index, index / 30, IMAGE, faces)


def close(values, expected):
    """Tell whether the values agree to two decimal places. None and "" stand for NaN."""
    values = np.array(values, object)
    values[values == ""] = None
    same_shape = values.shape == np.shape(expected)
    return same_shape and np.allclose(values.astype(float), expected, atol=0.006, equal_nan=True)


def lines(path, frames, **subject):
    return list(map(json.loads, write("json", path, frames, **subject).read_bytes().splitlines()))


def rows(path, frames, **subject):
    with write("csv", path, frames, **subject).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, strict=True))


@LAYOUTS
def test_json(size, tmp_path):
    frame = frame_of(2, size)
    none, two = lines(tmp_path / "a", [frame_of(0, size, 0), frame], num_points=size)
    head = {"format": 2, "source": "in/a.jpg", "frame": 0, "time": 0, "width": 192, "height": 224}
    assert none == {**head, "faces": []} and (two["frame"], two["time"]) == (2, 0.066667)
    face = two["faces"][1]
    assert list(face) == list(ATTRIBUTES)
    assert face["points"] == np.round(face["points"], 2).tolist()
    face["pose"] = [face["pose"][angle] for angle in ("yaw", "pitch", "roll")]
    for name, attribute in ATTRIBUTES.items():
        assert close(face[name], getattr(frame.faces, attribute)[1]), name


@LAYOUTS
def test_csv(size, tmp_path):
    frame = frame_of(2, size)
    empty, _, row = rows(tmp_path / "a", [frame_of(0, size, 0), frame], num_points=size)
    assert list(row)[:7] == ["frame", "face_id", "timestamp", "confidence", "success", "x_0", "x_1"]
    assert list(row).index("format") == 4 * size + 11, "the columns of format 1 have moved"
    about = {"width": "192", "height": "224", "source": "in/a.jpg", "format": "2"}
    start = {"frame": "1", "timestamp": "0.000000", "confidence": "0", "success": "0"}
    assert {name: cell for name, cell in empty.items() if cell != ""} == start | about
    assert row.items() >= {"frame": "3", "face_id": "5", "success": "1", **about}.items()

    def table(count, *names):
        return [[row[f"{name}_{i}"] for name in names] for i in range(count)]

    face = frame.faces[1]
    assert close(table(size, "x", "y", "z"), face.points[0])
    assert close(table(size, "x2d", "y2d"), face.points_2d[0])
    assert close(table(size, "c"), face.confidence.T)
    assert close(table(2, "pupil_x", "pupil_y"), face.pupils[0])
    assert close(table(2, "eye_openness"), face.eye_openness.T)
    rest = [row[name] for name in ("yaw", "pitch", "roll", "confidence", "mouth_openness")]
    assert close(rest, [*face.pose[0], *face.scores, *face.mouth_openness])


@pytest.mark.parametrize(
    ("count", "size"), [(1, 68), (3, 5), (3, 21), (3, 98), (256, 68), (300, 68)]
)
def test_hdf5(count, size, tmp_path):
    frames = [frame_of(i % 3, size, i) for i in range(count)]
    with h5py.File(write("h5", tmp_path / "a", frames, num_points=size)) as file:
        assert dict(file.attrs) == {"format": 2, "source": "in/a.jpg"}
        assert file["frames/time"][:].tolist() == [frame.time for frame in frames]
        assert file["faces/frame"][:].tolist() == [f.index for f in frames for _ in f.faces]
        for name, attribute in ATTRIBUTES.items():
            expected = np.concatenate([getattr(frame.faces, attribute) for frame in frames])
            np.testing.assert_array_equal(file["faces"][name][:], expected, name, strict=True)


@LAYOUTS
@pytest.mark.parametrize("points", ["2d", "3d"])
def test_pts_holds_the_chosen_points_counted_from_one(points, size, tmp_path):
    frame = frame_of(2, size)
    folder = write("pts", tmp_path / "a", [frame], num_points=size, style=Style(points))
    assert sorted(path.name for path in folder.iterdir()) == ["a_3.pts", "a_5.pts"]
    text = (folder / "a_5.pts").read_text().splitlines()
    assert [*text[:3], text[-1]] == ["version: 1", f"n_points: {size}", "{", "}"]
    chosen = frame.faces.points_2d if points == "2d" else frame.faces.points[..., :2]
    assert close(np.loadtxt(text[3:-1]), chosen[1] + 1)


@LAYOUTS
def test_crops_are_those_of_align(size, tmp_path):
    frame = frame_of(2, size)
    folder = write("crops", tmp_path / "a", [frame], num_points=size)
    assert np.array_equal(read_image(folder / "a_5.png"), align(IMAGE, frame.faces)[1])


def test_what_a_model_cannot_give_is_null_or_empty(tmp_path):
    faces = made_up_faces(1, 5)
    faces.points[..., 2] = faces.confidence[:] = faces.scores[:] = np.nan
    frames = [Frame(0, 0, IMAGE, faces)]
    (face,) = lines(tmp_path / "a", frames, num_points=5)[0]["faces"]
    unknown = [face["points"][4][2], face["confidence"][0], face["pose"]["yaw"], face["score"]]
    assert {*unknown, *face["pupils"][0], *face["eye_openness"], face["mouth_openness"]} == {None}
    (row,) = rows(tmp_path / "b", frames, num_points=5)
    names = "z_4", "c_0", "yaw", "confidence", "pupil_x_0", "eye_openness_1", "mouth_openness"
    assert {row[name] for name in names} == {""}


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.text('=+-@\t\r\n",; 1aé東nul', min_size=1))
def test_any_file_name_survives_and_is_never_a_formula(name):
    with tempfile.TemporaryDirectory() as folder:
        path, frames = Path(folder, "a"), [frame_of(1)]
        assert lines(path, frames, source=name)[0]["source"] == name
        (row,) = rows(path, frames, source=name)
    assert row["source"] in (name, f"./{name}") and row["format"] == "2"
    assert row["source"][0].isalpha() or row["source"][0] == "."
