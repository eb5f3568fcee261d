import json
import pickle
import struct
import tracemalloc
from dataclasses import fields

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets.compat import recordio
from mxfacelm.training.records import Records, write_records

# The exact files that release 0.2.0 wrote for two samples.
FORMAT_1 = {
    "data.idx": b"0\t0\n1\t80\n",
    "data.rec": bytes.fromhex(
        "0a23d7ce450000000a000000000000000000000000000000000000000000000000000040000020410000a041"
        "0000f0410000803f0000004000004040000080400000a0400000c07f66697273740000000a23d7ce3e000000"
        "080000000000000001000000000000000000000000000000000000000000c07f0000c07f0000c07f0000803f"
        "0000004000004040000080407365636f6e640000"
    ),
    "records.json": b'{\n "format": 1,\n "title": "old",\n "bytes": [\n  9,\n  152\n ],\n'
    b' "names": [\n  "a/\\u00e9.jpg",\n  "b.jpg"\n ],\n "groups": [\n  "a",\n  ""\n ]\n}\n',
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_format_1_opens_whole_and_can_be_converted_again(tmp_path):
    for name, data in FORMAT_1.items():
        (tmp_path / name).write_bytes(data)
    records = Records(tmp_path)
    face, scene = records
    assert (records.title, records.names, records.mirror) == ("old", ["a/é.jpg", "b.jpg"], None)
    assert (face.image, face.group, face.pose.tolist()) == (b"first", "a", [10, 20, 30])
    assert_array_equal(face.points, [[1, 2, 3], [4, 5, np.nan]])
    assert_array_equal(face.points_2d, np.full((2, 2), np.nan))
    assert (scene.image, scene.boxes.tolist()) == (b"second", [[1, 2, 3, 4]])
    assert contents(tmp_path) == FORMAT_1
    assert write_records([face], tmp_path, "new") == len(Records(tmp_path)) == 1


@pytest.mark.parametrize(("x", "cause"), [(np.inf, "not finite"), (1e6, "far outside the 8×6")])
def test_bad_labels_that_format_1_let_through_are_named(tmp_path, x, cause):
    label = np.array([1, 0, 0, 0, x, 2, 3], np.float32)
    image = cv2.imencode(".png", np.zeros((6, 8), np.uint8))[1].tobytes()
    paths = [tmp_path / "data.idx", tmp_path / "data.rec"]
    writer = recordio.MXIndexedRecordIO(*map(str, paths), "w")
    writer.write_idx(0, struct.pack("IfQQ", len(label), 0, 0, 0) + label.tobytes() + image)
    writer.close()
    manifest = {"format": 1, "title": "old", "names": ["a.png"], "groups": [""]}
    manifest["bytes"] = [path.stat().st_size for path in paths]
    (tmp_path / "records.json").write_text(json.dumps(manifest))
    assert Records(tmp_path)[0].points[0, 0] == x  # The record set still opens.
    with pytest.raises(Error, match=f"a.png: .*{cause}"):
        Records(tmp_path).require_sound_labels()


def test_every_field_survives(tmp_path):
    def random(*shape):
        return np.random.default_rng(shape).random(shape, np.float32)

    image = b"\x0a\x23\xd7\xce" * 5  # RecordIO's own marker, at which it splits a record
    labels = random(3, 3), random(2, 4), random(3), "顔", random(3, 2), random(2, 2), [1, 0, np.nan]
    samples = [Sample("é\udcff.jpg", image, *labels), Sample("", b"")]
    write_records(samples, tmp_path, "all", mirror=np.array([2, 1, 0]))
    records = pickle.loads(pickle.dumps(Records(tmp_path)))
    assert records.mirror == (2, 1, 0)
    for written, read in zip(samples, records, strict=True):
        for field in fields(Sample):
            assert_equal(getattr(read, field.name), getattr(written, field.name))


def test_labels_that_are_left_out_are_nan_of_the_full_shape():
    sample = Sample("a", b"", points_2d=np.ones((21, 2)))
    for labels, shape in (sample.points, (21, 3)), (sample.visible, 21), (sample.pupils, (2, 2)):
        assert_array_equal(labels, np.full(shape, np.nan))
    assert_array_equal(sample.xy, sample.points_2d)
    with pytest.raises(Error, match="a: `points_2d` has shape"):
        Sample("a", b"", np.ones((5, 3)), points_2d=np.ones((21, 2)))


def test_memory_does_not_grow_with_the_set(tmp_path):
    def peak(count):
        tracemalloc.start()
        write_records((Sample(f"{i:0200}", b"") for i in range(count)), tmp_path / "set", "many")
        assert sum(1 for _ in Records(tmp_path / "set")) == count
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(2000) - peak(200) < 1800 * 50  # the index takes 8 bytes a record, a name 250


@pytest.mark.parametrize("name", ["records.json", "data.rec", "notes.txt"])
@pytest.mark.parametrize("beside_a_set", [False, True])
def test_files_that_are_not_ours_are_never_replaced(tmp_path, name, beside_a_set):
    if beside_a_set:
        write_records([Sample("a", b"")], tmp_path, "ours")
    size = len(contents(tmp_path).get(name, "mine"))
    (tmp_path / name).write_bytes(b"x" * size)
    before = contents(tmp_path)
    with pytest.raises(Error, match="holds other files"):
        write_records([Sample("b", b"")], tmp_path, "new")
    assert contents(tmp_path) == before


def test_a_file_that_arrives_during_the_conversion_is_kept(tmp_path):
    def samples():
        yield Sample("a", b"")
        (tmp_path / "notes.txt").write_text("mine")

    with pytest.raises(Error, match="holds other files"):
        write_records(samples(), tmp_path, "new")
    assert contents(tmp_path) == {"notes.txt": b"mine"}
