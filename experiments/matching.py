"""Pairs the layers of two MXNet graphs that compute the same thing under different names."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.nets.compat import mx

SUM = "sum"
SYNONYMS = {
    **dict.fromkeys(["add_n", "elemwise_add", "broadcast_add"], SUM),
    "Deconvolution": "UpSampling",  # MXNet's bilinear upsampling is a grouped deconvolution
}
"""Operators that graphs use for the same purpose, and the name under which they are compared."""


@dataclass(frozen=True, eq=False)
class Layer:
    """One operator of a graph."""

    operator: str
    attributes: dict[str, str]
    parameters: list[str]
    """The names of its parameters, in the operator's own order."""
    sizes: tuple[int, ...]
    """How many values each parameter holds."""
    inputs: list[Layer]

    @cached_property
    def signature(self) -> int:
        """A hash of the operators and parameter sizes from the graph's input up to this layer."""
        return hash((self.operator, self.sizes, *(each.signature for each in self.inputs)))


def read_layers(symbol: mx.sym.Symbol, values: Mapping[str, np.ndarray]) -> Layer:
    """Return the layer that gives a graph's last output. `values` holds its parameters by name.

    Nested sums become one sum with sorted terms, so the order of additions does not matter.
    """
    graph = json.loads(symbol.tojson())
    nodes = graph["nodes"]
    layers: dict[int, Layer] = {}
    for index, node in enumerate(nodes):
        if node["op"] == "null" and node["name"] in values:
            continue
        operator = SYNONYMS.get(node["op"], node["op"])
        sources = [source for source, *_ in node["inputs"]]
        names = [nodes[source]["name"] for source in sources if source not in layers]
        inputs = [layers[source] for source in sources if source in layers]
        if operator == SUM:
            terms = (each.inputs if each.operator == SUM else [each] for each in inputs)
            inputs = sorted((term for some in terms for term in some), key=lambda t: t.signature)
        sizes = tuple(values[name].size for name in names)
        layers[index] = Layer(operator, node.get("attrs", {}), names, sizes, inputs)
        _ = layers[index].signature  # computed in the graph's order, it needs no deep recursion
    return layers[graph["heads"][-1][0]]


def paired(first: Layer, second: Layer) -> Iterator[tuple[Layer, Layer]]:
    """Yield each layer of one graph with its counterpart in the other, given their last layers."""
    if first.signature != second.signature:
        raise Error("its layers or their sizes differ from those of our network")
    seen, pending = set(), [(first, second)]
    while pending:
        one, other = pending.pop()
        if one not in seen:
            seen.add(one)
            pending += zip(one.inputs, other.inputs, strict=True)
            yield one, other
