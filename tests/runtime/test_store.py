import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Error, Landmarker
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import stored_graphs
from mxfacelm.runtime.model import Model
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.locators import make_locator

NAMES = sorted(path.parent.name for path in store.BUNDLED.glob("*/model.json"))


def on_gluon(name):
    card = json.loads((store.find(name) / store.MANIFEST).read_text())
    graphs = stored_graphs(card["network"], card["options"], store.find(name) / store.WEIGHTS, None)
    return Model(card["kind"], card["size"], graphs, card["mirror"], card["logits"])


@pytest.mark.parametrize("name", [name for name in NAMES if name != "detector"])
def test_onnx_and_gluon_find_the_same_points(name):
    rois = [Roi(224, 128, 120), Roi(226, 126, 125, 0.1)]
    a, b = (
        make_locator(model)(scenes.photo("astronaut"), rois).points[..., :2]
        for model in (store.load(name), on_gluon(name))
    )
    assert np.linalg.norm(a - b, axis=-1).mean() < 0.5  # pixels, on a face of 100


def test_onnx_and_gluon_detect_the_same_face():
    a, b = (
        make_detector(model).at(0.4, scenes.photo("astronaut"))
        for model in (store.load("detector"), on_gluon("detector"))
    )
    assert a.rois[0] == pytest.approx(b.rois[0], abs=5)
    assert a.scores[0] == pytest.approx(b.scores[0], abs=0.05)


def test_the_bundled_models_are_small_and_have_cards():
    assert sum(path.stat().st_size for path in store.BUNDLED.glob("*/*")) < 30e6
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
        ({"model": "nope"}, "neither a model's folder nor one of"),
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
