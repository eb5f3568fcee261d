"""Runs networks on MXNet: on GPUs, for validation during training, and for Faster R-CNN."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import Layout
from mxfacelm.nets import get_model, options_of_format_1
from mxfacelm.nets.base import Network, standardize
from mxfacelm.nets.compat import mx
from mxfacelm.runtime.model import Graph, Model

_LOCK = threading.Lock()  # MXNet's front end is not thread-safe


def gpu_contexts(indices: Sequence[int]) -> list[mx.Context]:
    """Return contexts for these GPUs, after trying a small convolution on each."""
    if not mx.runtime.Features().is_enabled("CUDA"):
        raise Error("no GPU can be used: this MXNet is built for the CPU; install the [gpu] extra")
    for index in indices:
        try:
            ones = mx.nd.ones((1, 1, 3, 3), mx.gpu(index))
            mx.nd.Convolution(ones, ones, kernel=(3, 3), num_filter=1, no_bias=True).asnumpy()
        except mx.MXNetError as error:
            raise Error(
                f"GPU {index} is missing, or mxnet-cu112 can't drive it: it needs CUDA 11, cuDNN 8 "
                "and compute capability 5.0 to 8.x, so no H100 or later"
            ) from error
    return [mx.gpu(index) for index in indices]


def load_parameters(net: Network, path: Path, contexts: Sequence[mx.Context]) -> None:
    """Load Gluon parameters into a network, whatever precision they were stored in."""
    try:
        net.load_parameters(str(path), list(contexts), cast_dtype=True)
    except (mx.MXNetError, AssertionError, ValueError) as error:
        raise Error(f"{path}: damaged, or the parameters of another network") from error


def gluon_graph(net: Network) -> Graph:
    """Return a graph that runs the network on the first context holding its parameters."""
    context = next(iter(net.collect_params().values())).list_ctx()[0]

    def run(images: np.ndarray) -> list[np.ndarray]:
        with _LOCK:
            outputs = net(standardize(mx.nd.array(images, context, np.uint8)))
            outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
            return [output.asnumpy() for output in outputs]

    return run


def live_model(net: Network, layout: Layout | None = None) -> Model:
    """Wrap a network in memory as a model. `layout` is needed for points of a custom layout."""
    graphs = {name: gluon_graph(part) for name, part in net.graphs().items()}
    heads = tuple(next(iter(net.graphs().values())).outputs)
    return Model(net.kind, net.size, graphs, heads=heads, layout=layout)


def stored_graphs(card: dict[str, Any], weights: Path, gpu: int | None) -> dict[str, Graph]:
    """Return the graphs of a stored model, on the GPU with this index or else on the CPU.

    `card` is what `store.read_card` gives for the model's folder.
    """
    network, options = card["network"], card["options"]
    if card["format"] == 1:
        options = options_of_format_1(network, options)
    net = get_model(network, **options)
    load_parameters(net, weights, [mx.cpu()] if gpu is None else gpu_contexts([gpu]))
    net.hybridize()
    return live_model(net).graphs
