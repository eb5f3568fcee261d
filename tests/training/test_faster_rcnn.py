from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import save_file

from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets import get_model
from mxfacelm.nets.base import standardize
from mxfacelm.nets.compat import gluoncv_models, mx
from mxfacelm.runtime import store
from mxfacelm.runtime.model import Model
from mxfacelm.training import imagenet
from mxfacelm.training.data import Samples
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.records import write_records
from mxfacelm.training.run import train
from mxfacelm.training.tasks.faster_rcnn import SceneSampler, anchor_targets
from mxfacelm.vision.detectors import make_detector

SMALL = {"size": 48, "regions": 8, "proposals": 4}


def scene(height, width):
    """A black picture whose one "face" is white."""
    image = np.zeros((height, width, 3), np.uint8)
    image[60:120, 10:60] = 255
    png = cv2.imencode(".png", image)[1].tobytes()
    return Sample("scene", png, boxes=np.array([[10, 60, 60, 120], [0, 0, 2, 2]], np.float32))


@pytest.fixture(scope="module")
def small_net():
    return get_model("faster-rcnn", **SMALL)


def test_anchor_targets():
    anchors = np.array([[0, 0, 20, 20], [0, 0, 20, 32], [50, 50, 70, 70], [90, 0, 99, 9]], float)
    boxes = np.array([[0, 0, 20, 20], [55, 50, 65, 90]], float)
    labels, offsets = anchor_targets(anchors, boxes, np.random.default_rng(0))
    assert labels.tolist() == [1, -1, 1, 0]
    assert_allclose(offsets[2], [0, 0.5, np.log(0.5), np.log(2)], atol=1e-6)
    assert not anchor_targets(anchors, boxes[:0], np.random.default_rng(0))[0].any()


@pytest.mark.parametrize("shape", [(150, 200), (180, 150), (130, 400)])
def test_boxes_follow_the_picture(small_net, shape):
    sampler = SceneSampler(Samples([scene(*shape)]), small_net)
    for seed in range(6):
        image, boxes, labels, _ = sampler(0, np.random.default_rng(seed))
        rows, columns = np.nonzero(image[..., 0] > 140)
        assert image.shape == (48, 80, 3)
        assert_allclose(
            boxes[0], [min(columns), min(rows), max(columns) + 1, max(rows) + 1], atol=1
        )
        assert (boxes[1:] == -1).all() and labels.max() == 1


def test_detections_are_scaled_back_and_filtered():
    def graph(images):
        assert images.shape == (1, 60, 100, 3)
        boxes = [[10, 0, 20, 10], [0, 0, 1, 1], [-1] * 4]
        return [np.array([[[0.9], [0.9], [-1]]]), np.array([boxes], float)]

    picture = np.zeros((100, 1000, 3), np.uint8)
    found = make_detector(Model("faster-rcnn", 60, {"model": graph})).candidates(picture)
    assert found.scores.tolist() == [0.9] and found.rois[0].x == 150
    assert 100 < found.rois[0].side < 130


def as_imagenet(images):
    return mx.nd.array(((images - imagenet.MEAN) / imagenet.DEVIATION).transpose(0, 3, 1, 2))


def test_trains_from_imagenet_weights_and_runs_as_a_detector(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (1, 48, 48, 3))
    with gluoncv_models() as zoo:
        source = zoo.resnet50_v1b()
    source.initialize(mx.init.Xavier())
    source(as_imagenet(images))
    arrays = {name: p.data().asnumpy() for name, p in source._collect_params_with_prefix().items()}
    in_torch = {k.replace("gamma", "weight").replace("beta", "bias"): v for k, v in arrays.items()}
    save_file(in_torch, tmp_path / "resnet50.safetensors")
    write_records([scene(150, 200)], tmp_path / "records", "scenes")
    recipe = replace(
        RECIPES["faster-rcnn"], options=SMALL, epochs=1, validation=0, warmup=0,
        pretrained=str(tmp_path / "resnet50.safetensors"),
    )  # fmt: skip

    features = train(recipe, [tmp_path / "records"], tmp_path / "run").rcnn.features
    ours = features[1](features[0](standardize(mx.nd.array(images))))
    theirs = source.bn1(source.conv1(as_imagenet(images)))
    inside = np.s_[..., 2:-2, 2:-2]  # the two pad with different greys
    assert_allclose(ours.asnumpy()[inside], theirs.asnumpy()[inside], atol=1e-3)
    moved = np.abs(features[5][0].conv1.weight.data().asnumpy() - arrays["layer2.0.conv1.weight"])
    assert 0 < moved.max() < 0.01
    scores, boxes = store.load(tmp_path / "run").graphs["model"](images.astype(np.uint8))
    assert boxes.shape == (1, 4, 4) and 0 < scores.max() <= 1


def test_the_landmark_backbone_takes_v2_weights_only(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (1, 32, 32, 3))
    source = mx.gluon.model_zoo.vision.resnet50_v2().features[:7]
    source.initialize(mx.init.Xavier())
    expected = source(as_imagenet(images)).asnumpy()
    arrays = source._collect_params_with_prefix("features")
    mx.nd.save(str(tmp_path / "v2.params"), {name: p.data() for name, p in arrays.items()})
    net = get_model("paper", size=32, stacks=1, levels=1, channels=64, inner=32)
    net.initialize()
    x = standardize(mx.nd.array(images))
    net(x)

    imagenet.load_backbone(net, tmp_path / "v2.params")
    with mx.autograd.train_mode():  # its statistics are fixed
        assert_allclose(net.to_c3(net.to_c2(x)).asnumpy(), expected, atol=1e-3)
    assert {p.lr_mult for p in net.to_c3.collect_params().values()} == {0.25}

    save_file({"conv1.weight": np.zeros((64, 3, 7, 7))}, tmp_path / "v1b.safetensors")
    with pytest.raises(Error, match="v1b.safetensors: .*pre-activation"):
        imagenet.load_backbone(net, tmp_path / "v1b.safetensors")
    (tmp_path / "v2.params").write_text("damaged")
    with pytest.raises(Error, match="v2.params: not a readable"):
        imagenet.load_backbone(net, tmp_path / "v2.params")
