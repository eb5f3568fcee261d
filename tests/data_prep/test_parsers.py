"""Parsers return what was written, and answer anything else with an `Error`."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_prep.datasets import FORMATS
from data_prep.ls3dw import read_t7
from data_prep.own.images import ImageFolder
from data_prep.own.pts import read_pts
from data_prep.wider import read_boxes
from mxfacelm.errors import Error

quick = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
box = st.tuples(*[st.integers(0, 2000)] * 4)
point = st.lists(st.integers(-400, 40000).map(lambda n: n / 8), min_size=2, max_size=2)


@quick
@given(images=st.lists(st.lists(box, max_size=3), max_size=4), zero_row=st.booleans())
def test_wider_round_trip(tmp_path, images, zero_row):
    lines = []
    for i, boxes in enumerate(images):
        rows = boxes or [(0, 0, 0, 0)] * zero_row
        lines += [f"{i}.jpg", str(len(boxes)), *(" ".join(map(str, r)) + " 0" * 6 for r in rows)]
    (tmp_path / "gt.txt").write_text("\n".join(lines))
    assert [found.tolist() for _, found in read_boxes(tmp_path / "gt.txt")] == [
        [[x, y, x + w, y + h] for x, y, w, h in boxes if w and h] for boxes in images
    ]


@quick
@given(
    xy=st.lists(point, min_size=1, max_size=6),
    separator=st.sampled_from([" ", "\t", "   ", ";", "; ", ", ", ",", "\xa0"]),
    decimal=st.sampled_from(".,"),
    header=st.sampled_from(["", "version: 1\nn_points:  {}\n{{\n", "N_POINTS:{}\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
)
def test_pts_round_trip(tmp_path, xy, separator, decimal, header, newline, encoding):
    decimal = "." if separator == "," else decimal
    rows = [separator.join(str(value).replace(".", decimal) for value in row) for row in xy]
    text = header.format(len(xy)) + "\n".join(rows) + "\n}" * bool(header)
    (tmp_path / "a.pts").write_bytes(text.replace("\n", newline).encode(encoding))
    assert read_pts(tmp_path / "a.pts").tolist() == xy


def faces_in(own, kind, path):
    return np.array([face.labels.xy for face in FORMATS[kind].read(path, ImageFolder(own.root))])


@pytest.mark.parametrize("kind", ["imglab", "coco", "results"])
@settings(quick, max_examples=25)
@given(faces=st.lists(st.lists(point, min_size=12, max_size=12), min_size=1, max_size=3))
def test_label_formats_round_trip(own, kind, faces):
    assert (faces_in(own, kind, own.write(kind, faces)) - FORMATS[kind].origin).tolist() == faces


@settings(quick, max_examples=25)
@given(indents=st.lists(st.sampled_from([None, 0, 2, "\t"]), min_size=1, max_size=3))
def test_results_may_be_indented_by_an_editor(own, indents):
    record = json.loads(own.write("results", [own.xy[:3]]).read_text())
    path = own.file("a.jsonl", "\n\n".join(json.dumps(record, indent=each) for each in indents))
    assert faces_in(own, "results", path).tolist() == [own.xy[:3].tolist()] * len(indents)


@pytest.mark.parametrize("kind", ["pts", "imglab", "coco", "results", "wflw-test"])
@quick
@given(at=st.floats(0, 1), cut=st.integers(0, 8), junk=st.binary(max_size=4))
def test_damaged_labels_give_points_or_a_named_error(own, kind, at, cut, junk):
    path = own.write(kind, [np.resize(own.xy, (98 if kind == "wflw-test" else 3, 2))])
    good = path.read_bytes()
    at = int(at * len(good))
    path.write_bytes(good[:at] + junk + good[at + cut :])
    try:
        assert not np.isinf(faces_in(own, kind, path)).any()
    except Error as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("parse", "name"),
    [
        (read_t7, "LS3D-W/Menpo-3D/a.t7"),
        (
            lambda path: np.concatenate([np.empty((0, 4)), *(b for _, b in read_boxes(path))]),
            "WIDER/wider_face_split/wider_face_val_bbx_gt.txt",
        ),
    ],
    ids=["t7", "wider"],
)
@quick
@given(at=st.integers(0, 150), cut=st.integers(0, 8), junk=st.binary(max_size=8))
def test_damage_gives_numbers_or_a_named_error(layout, parse, name, at, cut, junk):
    good = (layout.root / name).read_bytes()
    path = layout.file("damaged", good[:at] + junk + good[at + cut :])
    try:
        assert np.isfinite(parse(path)).all()
    except Error as error:
        assert str(path) in str(error)
