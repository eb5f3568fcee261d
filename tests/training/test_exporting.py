import shutil
from dataclasses import replace

import numpy as np
import pytest

from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets import get_model
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import gluon_graph, load_parameters
from mxfacelm.training.exporting import export
from mxfacelm.training.recipes import RECIPES


def bundled(name):
    """The network that `get_model` builds by this name, with the bundled weights."""
    net = get_model(name)
    load_parameters(net, store.find(name) / store.WEIGHTS, [mx.cpu()])
    return net


def crops(portraits, size):
    rois = [Roi.of_points(face.points, turn) for face in portraits for turn in (-0.3, 0.2)]
    return np.array([crop(portraits[i // 2].decode(), roi, size) for i, roi in enumerate(rois)])


@pytest.mark.parametrize(("quantize", "tolerance"), [(False, 1e-5), (True, 4e-3)])
def test_an_export_agrees_with_its_network(portraits, tmp_path, quantize, tolerance):
    net, images = bundled("lite"), crops(portraits, 96)
    export(net, replace(RECIPES["lite"], quantize=quantize), tmp_path)
    exported = dict(zip(net.outputs, store.load(tmp_path).graphs["model"](images), strict=True))
    expected = dict(zip(net.outputs, gluon_graph(net)(images), strict=True))
    for name in ("points", "points_2d"):
        assert np.abs(exported[name] - expected[name]).mean() < tolerance
    for name in ("confidence", "score"):
        assert np.abs(exported[name] - expected[name]).mean() < 100 * tolerance
    assert ((tmp_path / "model.onnx").stat().st_size < 2.5e6) == quantize


@pytest.mark.parametrize("name", ["lite", "accurate"])
def test_a_bundled_int8_graph_agrees_with_its_bundled_weights(portraits, name):
    net = bundled(name)
    images = crops(portraits, net.size)
    int8, exact = store.load(name).graphs["model"](images), gluon_graph(net)(images)
    assert max(np.abs(int8[i] - exact[i]).mean() for i in (0, 3)) < 4e-3


def test_a_model_carries_an_eye_model_that_is_not_bundled(tmp_path):
    eyes = shutil.copytree(store.find("eyes"), tmp_path / "my-eyes")
    export(
        bundled("lite"), replace(RECIPES["lite"], quantize=False, eyes=str(eyes)), tmp_path / "m"
    )
    shutil.rmtree(eyes)
    assert store.load(tmp_path / "m").eyes.kind == "eyes"
