"""However a picture is stored, its landmarks are those of the clean picture."""

import numpy as np
import pytest

import mxfacelm
from mxfacelm.geometry.boxes import box_sizes
from tests.inputs.samples import portrait, write_clip
from tests.inputs.variants import ARRAYS, PHOTO_FILES, RGB, VIDEO_FILES
from tests.jobs.runs import records, run


@pytest.fixture(scope="module")
def landmarker():
    return mxfacelm.Landmarker(threads=1)


def error(record, landmarker, clean):
    """Mean distance from the clean picture's points, over the face's size."""
    (face,), expected = record["faces"], landmarker.detect(clean)
    assert (record["height"], record["width"]) == clean.shape[:2]
    distances = np.linalg.norm((face["points"] - expected.points[0])[:, :2], axis=1)
    return distances.mean() / box_sizes(expected.boxes[0])


@pytest.mark.parametrize("name", PHOTO_FILES)
def test_photos(name, landmarker, tmp_path):
    write, clean, loss = PHOTO_FILES[name]
    write(tmp_path / name)
    assert run(name) == 0
    (record,) = records(f"landmarks/{name}.json")
    assert record["source"] == name
    assert error(record, landmarker, clean) < (0.015 if loss else 0.0001)


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(name, landmarker):
    array, clean = ARRAYS[name]
    points = landmarker.detect(array).points
    assert len(points) == 1 and np.array_equal(points, landmarker.detect(clean).points)


@pytest.mark.parametrize("name", VIDEO_FILES)
def test_videos(name, landmarker, tmp_path):
    write, clean = VIDEO_FILES[name]
    write(tmp_path / name)
    assert run(name) == 0
    errors = [error(record, landmarker, clean) for record in records(f"landmarks/{name}.jsonl")]
    assert len(errors) == 3 and errors[0] < 0.02
    assert max(errors) < 0.04  # a tracker takes its crop from the frame before


@pytest.mark.parametrize("tracker", ["flow", "dtd", "none"])
def test_a_size_change_in_mid_stream(tracker, landmarker, tmp_path):
    images = [RGB, portrait(384, 448), RGB]
    parts = [write_clip(tmp_path / "a.ts", [image] * 4).read_bytes() for image in images]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert run("a.ts", "--tracker", tracker) == 0
    results = records("landmarks/a.ts.jsonl")
    assert len(results) == 12
    assert max(error(r, landmarker, images[r["frame"] // 4]) for r in results) < 0.05
