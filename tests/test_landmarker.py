"""The arguments and the life cycle of the public interface."""

import io
import multiprocessing
import pickle
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from benchmarks import scenes
from mxfacelm import Error, Landmarker
from mxfacelm.runtime import store

PORTRAIT = scenes.photo("astronaut")[:256, 96:352]
BOX = (80, 80, 176, 176)


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker()


def test_it_works_in_another_process():
    landmarker, images = Landmarker(max_faces=1), [PORTRAIT, np.hstack([PORTRAIT] * 2)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        results = pool.map(landmarker.detect, images)
    for image, faces in zip(images, results, strict=True):
        assert len(faces) == 1 and np.array_equal(faces.points, landmarker.detect(image).points)


def test_a_pickle_finds_its_folder_from_elsewhere_and_notices_other_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(store.find("cascade"), "mine")
    first, second = (pickle.dumps(Landmarker("mine", "viola-jones", min_face=n)) for n in (60, 70))
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(first).detect(PORTRAIT).points.shape == (1, 5, 3)
    shutil.copytree(store.find("hourglass"), tmp_path / "mine", dirs_exist_ok=True)
    with pytest.raises(Error, match="weights have changed"):
        pickle.loads(second)


@pytest.mark.parametrize(
    "options",
    [
        *({"model": value} for value in (None, 3, b"lite")),
        *({"detector": value} for value in (None, ["lite"], np.zeros(2))),
        *({"device": value} for value in (0, "cuda", "gpu:-1")),
        *({"min_face": value} for value in ("20", 4, np.nan, [20])),
        *({"max_faces": value} for value in (2.5, "1", 0, True, np.ones(2))),
        *({"threads": value} for value in (-1, "2", 1.5)),
        *({"min_score": value} for value in (-0.1, 50, "high", np.nan)),
    ],
    ids=str,
)
def test_bad_options_are_refused(options):
    with pytest.raises(Error):
        Landmarker(**options)


@pytest.mark.parametrize(
    "call",
    [
        lambda landmarker: landmarker.detect(None),
        lambda landmarker: landmarker.detect(PORTRAIT, np.array([BOX])),
        lambda landmarker: list(landmarker.track(None)),
        lambda landmarker: landmarker.tracker(["flow"]),
        lambda landmarker: landmarker.tracker(smooth="no"),
        lambda landmarker: landmarker.tracker().update(None),
        lambda landmarker: landmarker.tracker().update(PORTRAIT, time=np.nan),
        lambda landmarker: landmarker.tracker().update(PORTRAIT, time="0"),
    ],
)
def test_bad_arguments_are_refused(landmarker, call):
    with pytest.raises(Error):
        call(landmarker)


@pytest.mark.parametrize(
    "boxes", [[(5, 5, 1, 9)], [(1, 2, 3)], [(0, 0, np.nan, 9)], "face", 7, {"x": 1}, [object()]]
)
def test_bad_boxes_are_refused(landmarker, boxes):
    with pytest.raises(Error, match="a box is four"):
        landmarker.detect(PORTRAIT, boxes=boxes)


def test_boxes_may_be_dlib_rectangles(landmarker):
    sides = zip(("left", "top", "right", "bottom"), BOX, strict=True)
    rectangle = SimpleNamespace(**{name: lambda at=at: at for name, at in sides})
    expected = landmarker.detect(PORTRAIT, boxes=[BOX]).points
    for boxes in BOX, rectangle, [rectangle], iter([SimpleNamespace(rect=rectangle)]):
        assert np.array_equal(landmarker.detect(PORTRAIT, boxes=boxes).points, expected)


@pytest.mark.parametrize(("model", "kind"), [("lite", "flow"), ("cascade", "dtd")])
def test_numpy_scalars_give_the_same_float32_results(model, kind):
    def last(number):
        tracker = Landmarker(model, min_face=number(60), max_faces=number(1)).tracker(kind)
        return [tracker.update(np.roll(PORTRAIT, 3 * i, 1), number(i / 32)) for i in range(4)][-1]

    expected = last(float)
    for faces in last(np.float64), last(np.float32):
        for name in "points", "points_2d", "pupils", "scores", "confidence":
            assert getattr(faces, name).dtype == np.float32
            np.testing.assert_array_equal(getattr(faces, name), getattr(expected, name))
    assert len(expected) == 1
    assert {type(value) for value in expected.layout.upright_roi(expected.points[0])} == {float}


def test_min_score_applies_to_the_detector_of_a_model_without_a_face_score():
    for min_score, count in (0.6, 1), (0.9999, 0):
        landmarker = Landmarker("cascade", min_face=60, min_score=min_score)
        assert len(landmarker.detect(PORTRAIT)) == count
        assert len(landmarker.tracker().update(PORTRAIT)) == count


def test_the_device_names_the_gpu_of_every_network(monkeypatch):
    from mxfacelm.nets.compat import mx

    asked = []
    monkeypatch.setattr(
        "mxfacelm.runtime.gluon_engine.gpu_contexts", lambda gpus: asked.extend(gpus) or [mx.cpu()]
    )
    assert len(Landmarker(device="gpu:3", min_face=80).detect(PORTRAIT)) == 1
    assert len(asked) >= 2 and set(asked) == {3}


def test_detect_takes_encoded_bytes_and_file_objects(landmarker):
    Image.fromarray(PORTRAIT).save(file := io.BytesIO(), "png")
    for source in file.getvalue(), io.BytesIO(file.getvalue()):
        assert np.array_equal(landmarker.detect(source).points, landmarker.detect(PORTRAIT).points)


def test_a_very_dark_photo_gives_its_face(landmarker):
    faces = landmarker.detect(PORTRAIT // 32)
    assert faces.points == pytest.approx(landmarker.detect(PORTRAIT).points, abs=5)


def test_track_gives_every_page_or_a_span_and_detect_the_first(landmarker, tmp_path):
    first, *others = (Image.fromarray(np.roll(PORTRAIT, 5 * i, 1)) for i in range(6))
    first.save(path := tmp_path / "pages.tif", save_all=True, append_images=others)
    assert np.array_equal(landmarker.detect(path).points, landmarker.detect(PORTRAIT).points)
    frames = list(landmarker.track(path))
    noses = [frame.faces.points[0, 30, 0] for frame in frames]
    assert np.diff(noses) == pytest.approx([5] * 5, abs=1.5)
    span = list(landmarker.track(path, start=frames[1].time, end=frames[5].time, every=2))
    assert [(f.index, f.time) for f in span] == [(i, frames[i].time) for i in (2, 4)]
    assert span[0].faces.points[0, 30, 0] == pytest.approx(noses[2], abs=1.5)
