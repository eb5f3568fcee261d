"""Parsers return what was written, and answer anything else with an `Error`."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_prep.ls3dw import read_t7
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


@pytest.mark.parametrize(
    ("parse", "name"),
    [
        (read_pts, "300VW/001/annot/000006.pts"),
        (read_t7, "LS3D-W/Menpo-3D/a.t7"),
        (
            lambda path: np.concatenate([np.empty((0, 4)), *(b for _, b in read_boxes(path))]),
            "WIDER/wider_face_split/wider_face_val_bbx_gt.txt",
        ),
    ],
    ids=["pts", "t7", "wider"],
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
