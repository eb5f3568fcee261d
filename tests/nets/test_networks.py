import json

import numpy as np
import pytest

from mxfacelm import Error
from mxfacelm.nets import get_model
from mxfacelm.nets.blocks import BLOCKS
from mxfacelm.nets.cascade import PatchNet
from mxfacelm.nets.compat import mx


@pytest.mark.parametrize(
    ("name", "convolutions", "values"), [("released", 623, 14_462_903), ("paper", 527, 13_371_319)]
)
def test_the_papers_networks_have_the_authors_size(name, convolutions, values):
    symbol = get_model(name)(mx.sym.var("x"))
    arguments, outputs, _ = symbol.infer_shape(x=(1, 3, 256, 256))
    operators = [node["op"] for node in json.loads(symbol.tojson())["nodes"]]
    assert outputs == [(1, 69, 64, 64)]
    assert operators.count("Convolution") == convolutions
    assert sum(np.prod(shape) for shape in arguments[1:]) == values


@pytest.mark.parametrize("block", BLOCKS)
def test_the_blocks_are_interchangeable(block):
    symbol = get_model("hourglass", block=block)(mx.sym.var("x"))
    assert symbol.infer_shape(x=(2, 3, 96, 96))[1] == [(2, 69, 24, 24)]


def test_the_cascade_has_23_networks():
    blocks = []
    get_model("cascade").apply(blocks.append)
    assert sum(isinstance(block, PatchNet) for block in blocks) == 23


@pytest.mark.parametrize(
    ("name", "options", "cause"), [("nope", {}, "no network"), ("paper", {"size": 96}, "128 px")]
)
def test_impossible_networks_are_refused(name, options, cause):
    with pytest.raises(Error, match=cause):
        get_model(name, **options)
