import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Error, Landmarker
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets import get_model
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import stored_graphs
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.locators import make_locator

NAMES = sorted(path.parent.name for path in store.BUNDLED.glob("*/model.json"))


def on_gluon(name):
    folder = store.find(name)
    graphs = stored_graphs(store.read_card(folder), folder / store.WEIGHTS, None)
    return replace(store.load(name), graphs=graphs)


@pytest.mark.parametrize(
    "name", [name for name in NAMES if name not in ("detector", "eyes", "appearance")]
)
def test_onnx_and_gluon_find_the_same_points(name):
    rois = [Roi(224, 128, 120), Roi(226, 126, 125, 0.1)]
    a, b = (
        make_locator(model)(scenes.photo("astronaut"), rois).points[..., :2]
        for model in (store.load(name), on_gluon(name))
    )
    assert np.linalg.norm(a - b, axis=-1).mean() < 0.5  # pixels, on a face of 100


def test_a_model_of_format_1_is_built_without_the_2d_head(tmp_path):
    net = get_model("lite", points_2d=False)
    net.initialize()
    net(mx.nd.zeros((1, 3, 96, 96)))
    net.save_parameters(str(tmp_path / store.WEIGHTS))
    card = {"format": 1, "kind": "points", "size": 96, "network": "lite", "options": {}}
    card |= {"mirror": True, "logits": True, "graphs": []}
    card["sha256"] = {store.WEIGHTS: store.checksum((tmp_path / store.WEIGHTS).read_bytes())}
    (tmp_path / store.MANIFEST).write_text(json.dumps(card))
    faces = Landmarker(tmp_path).detect(scenes.photo("astronaut"), boxes=[(180, 80, 270, 170)])
    assert np.array_equal(faces.points_2d, faces.points[..., :2]) and np.isnan(faces.pupils).all()


def test_onnx_and_gluon_detect_the_same_face():
    a, b = (
        make_detector(model).at(0.4, scenes.photo("astronaut"))
        for model in (store.load("detector"), on_gluon("detector"))
    )
    assert a.rois[0] == pytest.approx(b.rois[0], abs=5)
    assert a.scores[0] == pytest.approx(b.scores[0], abs=0.05)


def test_an_installed_model_without_gluon_parameters_runs_and_says_where_they_are(
    tmp_path, monkeypatch
):
    shutil.copytree(
        store.find("hourglass"), tmp_path / "paper", ignore=shutil.ignore_patterns(store.WEIGHTS)
    )
    monkeypatch.setattr(store, "BUNDLED", tmp_path)
    assert store.load("paper").kind == "maps"
    with pytest.raises(Error, match="weights/paper of a clone"):
        store.load("paper", "gpu")


def test_the_bundled_models_are_small_and_have_cards():
    in_wheel = set(store.BUNDLED.glob("*/*")) - {store.BUNDLED / "paper" / store.WEIGHTS}
    assert sum(path.stat().st_size for path in in_wheel) < 45e6
    assert {"lite", "detector", "cascade"} <= set(NAMES)
    assert all((store.BUNDLED / name / "README.md").is_file() for name in NAMES)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.onnx", b"cut short", "model.onnx: damaged model file"),
        ("model.json", b"{", "model.json: damaged"),
        ("model.json", b"[]", "model.json: damaged"),
        ("model.json", b'{"format": 1}', "model.json: damaged"),
        ("model.json", b'{"format": 3}', "newer mxfacelm"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, file, content, cause):
    shutil.copytree(store.find("lite"), tmp_path / "model")
    (tmp_path / "model" / file).write_bytes(content)
    with pytest.raises(Error, match=cause):
        Landmarker(tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "nope"}, "nor one of accurate, cascade, hourglass, lite, paper$"),
        ({"detector": "nope"}, "nor one of lite, viola-jones$"),
        ({"model": "detector"}, "is a face detector"),
        ({"detector": "cascade"}, "no face detector"),
        ({"device": "tpu"}, "cpu or gpu"),
        ({"min_face": 1}, "8 px or more"),
        ({"max_faces": 0}, "from 1 to 1000"),
    ],
)
def test_wrong_options_are_explained(options, cause):
    with pytest.raises(Error, match=cause):
        Landmarker(**options)


def test_without_mxnet_inference_works_and_training_names_the_extra():
    code = f"""
import sys; sys.modules["mxnet"] = None
import mxfacelm, mxfacelm.__main__
print(len(mxfacelm.Landmarker().detect({str(scenes.PHOTOS / "astronaut.jpg")!r})))
sys.argv = ["mxfacelm", "train", "lite", "--data", "none"]
mxfacelm.__main__.main()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "1\n")
    assert done.stderr.count("\n") == 1 and "[cpu]" in done.stderr
