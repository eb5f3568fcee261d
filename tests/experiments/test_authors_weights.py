import json

import numpy as np
import pytest

from experiments import authors_weights
from experiments.cost import cost_of
from mxfacelm.errors import Error
from mxfacelm.nets import get_model
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.training.recipe import Recipe

SMALL = Recipe("released", {"size": 32, "stacks": 2, "levels": 1, "channels": 64, "inner": 32})


def in_the_authors_style(graph):
    """Give a graph other names, another order of additions, and the authors' own operators."""
    for index, node in enumerate(graph["nodes"]):
        attributes = node.setdefault("attrs", {})
        attributes.pop("__shape__", None)
        if node["name"].endswith("alpha"):
            attributes["__shape__"] = "(1, 1)"
        if node["name"] != "data":
            node["name"] = f"n{index}_{node['name'].rsplit('_', 1)[-1]}"
        if node["op"] == "elemwise_add":
            node |= {"op": "add_n", "attrs": {"num_args": "2"}, "inputs": node["inputs"][::-1]}
        elif node["op"] == "broadcast_mul":
            node["inputs"].reverse()
        elif node["op"] == "BatchNorm":
            attributes["eps"] = "0.05"
        elif node["op"] == "Deconvolution":
            bilinear = {
                "sample_type": "bilinear",
                "scale": "2",
                "num_args": "1",
                "num_filter": "64",
            }
            node |= {"op": "UpSampling", "attrs": bilinear}
    return graph


def random_value(name, shape, rng):
    if name.endswith("weight"):
        return rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
    if shape == (3,) and name.endswith(("mean", "var")):  # the statistics of raw pixels
        return rng.uniform(0.7, 1.3, shape) * (110 if name.endswith("mean") else 4000)
    if name.endswith(("gamma", "var", "alpha")):
        return rng.uniform(0.5, 1, shape)
    return rng.normal(0, 0.2, shape)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """The two files of a small network in the authors' style, with random parameters."""
    folder, rng = tmp_path_factory.mktemp("authors"), np.random.default_rng(0)
    ours = get_model(SMALL.network, **SMALL.options)(mx.sym.var("data"))
    symbol = mx.sym.load_json(json.dumps(in_the_authors_style(json.loads(ours.tojson()))))
    arguments, _, statistics = symbol.infer_shape(data=(1, 3, 32, 32))
    names = [f"arg:{name}" for name in symbol.list_arguments()]
    names += [f"aux:{name}" for name in symbol.list_auxiliary_states()]
    values = {
        name: mx.nd.array(random_value(name, shape, rng))
        for name, shape in zip(names, arguments + statistics, strict=True)
        if name != "arg:data"
    }
    symbol.save(str(folder / "symbol.json"))
    mx.nd.save(str(folder / "0000.params"), values)
    return folder / "symbol.json", folder / "0000.params"


def test_the_model_gives_the_maps_of_the_authors_graph(checkpoint, tmp_path):
    assert authors_weights.convert(*checkpoint, tmp_path, SMALL) < 1e-4
    images = np.random.default_rng(1).integers(0, 256, (2, 32, 32, 3), np.uint8)
    expected = authors_weights.their_maps(*authors_weights.read_checkpoint(*checkpoint), images)
    (maps,) = store.load(tmp_path).graphs["model"](images)
    np.testing.assert_allclose(maps, expected, atol=1e-4 * np.ptp(expected))
    assert np.abs(expected[0] - expected[1]).max() > 1e-2 * np.ptp(expected)


def test_another_network_is_refused(checkpoint, tmp_path):
    with pytest.raises(Error, match="symbol.json: its layers"):
        authors_weights.convert(*checkpoint, tmp_path, Recipe("paper", SMALL.options))
    assert not any(tmp_path.iterdir())


def test_a_graph_that_differs_only_in_its_arithmetic_is_refused(checkpoint, tmp_path):
    graph = tmp_path / "symbol.json"
    graph.write_text(checkpoint[0].read_text().replace('"max"', '"avg"'))
    with pytest.raises(Error, match="other maps"):
        authors_weights.convert(graph, checkpoint[1], tmp_path / "model", SMALL)


def test_wrong_files_are_named(checkpoint, tmp_path):
    graph, parameters = checkpoint
    with pytest.raises(Error, match="0000.params: damaged, or not an MXNet graph"):
        authors_weights.convert(parameters, graph, tmp_path)
    with pytest.raises(Error, match="symbol.json: damaged, or not a file of MXNet parameters"):
        authors_weights.convert(graph, graph, tmp_path)


def test_the_released_network_costs_what_the_authors_graph_does():
    cost = cost_of(Recipe("released"))
    assert cost.parameters == 14_462_903
    assert cost.multiply_adds == pytest.approx(8.93e9, abs=0.005e9)
