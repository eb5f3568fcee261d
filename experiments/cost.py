"""Counts a network's parameters and multiply-adds from its graph, without running it."""

import json
from math import prod
from typing import NamedTuple

from mxfacelm.nets import get_model
from mxfacelm.nets.compat import mx
from mxfacelm.training.recipe import Recipe


class Cost(NamedTuple):
    """The size of a network, and the work that it does for one image."""

    parameters: int
    """All its values but the running statistics of the batch norms."""
    multiply_adds: int
    """Those of its convolutions. The upsampling and the element-wise operators add little."""


def cost_of(recipe: Recipe) -> Cost:
    """Return the cost of the recipe's network at its own input size."""
    net = get_model(recipe.network, **recipe.options)
    height, width, channels = net.input_shape()
    symbol = net(mx.sym.var("data"))
    layers = symbol.get_internals()
    _, inferred, _ = layers.infer_shape(data=(1, channels, height, width))
    shapes = dict(zip(layers.list_outputs(), inferred, strict=True))
    nodes = json.loads(symbol.tojson())["nodes"]
    multiply_adds = sum(
        # Each weight is used once at each position of the output.
        prod(shapes[nodes[node["inputs"][1][0]]["name"]])
        * prod(shapes[f"{node['name']}_output"][2:])
        for node in nodes
        if node["op"] == "Convolution"
    )
    parameters = sum(prod(shapes[name]) for name in symbol.list_arguments() if name != "data")
    return Cost(parameters, multiply_adds)
