"""The torch engine, which runs an objective's Gluon symbol graph node by node in PyTorch.

It serves the GPUs that MXNet can't drive. In bfloat16 it is also faster on recent CPUs.
"""

import ast
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from mxfacelm.errors import Error
from mxfacelm.nets.compat import Block, HybridBlock, mx
from mxfacelm.training.data import Arrays
from mxfacelm.training.engines import split_batch
from mxfacelm.training.engines.operators import ARITHMETIC, LAYERS


def _attribute(text: str) -> Any:
    """Parse an attribute, which the graph's JSON holds as the text of a Python value or a word."""
    try:
        return ast.literal_eval(text)
    except ValueError:
        return text


class Graph:
    """An MXNet symbol that can be called on PyTorch tensors."""

    def __init__(self, symbol: mx.sym.Symbol, bfloat16: bool) -> None:
        graph = json.loads(symbol.tojson())
        self.nodes, self.output = graph["nodes"], graph["heads"][0]
        self.precision = torch.bfloat16 if bfloat16 else torch.float32
        for node in self.nodes:
            if node["op"] != "null" and node["op"] not in LAYERS | ARITHMETIC:
                raise Error(f"the torch engine has no operator {node['op']}: use the mxnet engine")
            attributes = node.get("attrs", {}).items()
            node["attrs"] = {k: _attribute(v) for k, v in attributes if not k.startswith("__")}

    @staticmethod
    def named[T](inputs: Iterable[T]) -> dict[str, T]:
        """Return an objective's inputs under the names that they have in its graph."""
        return {f"input{i}": value for i, value in enumerate(inputs)}

    def __call__(self, variables: dict[str, torch.Tensor]) -> torch.Tensor:
        """Return the graph's first output, given its inputs and parameters by name."""
        results: list[tuple[torch.Tensor, ...]] = []
        for node in self.nodes:
            inputs = [results[source][output] for source, output, _ in node["inputs"]]
            result = variables[node["name"]] if node["op"] == "null" else self.apply(node, inputs)
            results.append(result if isinstance(result, tuple) else (result,))
        return results[self.output[0]][self.output[1]]

    def apply(self, node: dict[str, Any], inputs: list[torch.Tensor]) -> Any:
        """Run one operator in its precision."""
        name = node["op"]
        if name in ARITHMETIC:
            return ARITHMETIC[name](*(x.float() for x in inputs), **node["attrs"])
        if name in ("Convolution", "Deconvolution"):
            inputs[:2] = [
                x.to(self.precision, memory_format=torch.channels_last) for x in inputs[:2]
            ]
            inputs[2:] = [bias.to(self.precision) for bias in inputs[2:]]
        return LAYERS[name](*inputs, **node["attrs"])


def traced(objective: Block, inputs: int, devices: Sequence[str]) -> mx.sym.Symbol:
    """Return the symbol of an objective with this many inputs, if the devices can run it."""
    if not isinstance(objective, HybridBlock):
        raise Error("this network is not one static graph, so it needs the mxnet engine")
    for device in map(torch.device, devices):
        if device.type == "cuda" and device.index >= torch.cuda.device_count():
            raise Error(f"GPU {device.index} is missing, or PyTorch can't use its driver")
    return objective(*map(mx.sym.var, Graph.named(range(inputs))))


class TorchEngine:
    """An `Engine` for parameters that MXNet holds on the CPU, where its optimizer updates them.

    Each device gets a copy of the parameters and a part of the batch. As in MXNet, every device
    normalizes its own part, and the first one's batch-norm statistics are the ones that are kept.
    """

    def __init__(
        self, objective: Block, inputs: int, devices: Sequence[str], bfloat16: bool
    ) -> None:
        self.devices, symbol = devices, traced(objective, inputs, devices)
        self.graph, self.statistics = Graph(symbol, bfloat16), symbol.list_auxiliary_states()
        self.parameters = dict(objective.collect_params().items())
        self.learned = [name for name, p in self.parameters.items() if p.grad_req != "null"]

    def __call__(self, batch: Arrays) -> np.ndarray:
        arrays = {name: parameter.data().asnumpy() for name, parameter in self.parameters.items()}
        weights = {name: torch.from_numpy(arrays[name]).requires_grad_() for name in self.learned}
        losses, copies = [], []
        for part, device in zip(split_batch(batch, len(self.devices)), self.devices, strict=True):
            fixed = {name: array for name, array in arrays.items() if name not in weights}
            fixed |= Graph.named(part)
            variables = {name: torch.tensor(array, device=device) for name, array in fixed.items()}
            variables |= {name: weight.to(device) for name, weight in weights.items()}
            with torch.device(device) if device != "cpu" else torch.enable_grad():
                losses.append(self.graph(variables))
            copies.append(variables)
        loss = torch.cat([part.cpu() for part in losses])
        gradients = torch.autograd.grad(loss.sum(), list(weights.values()), materialize_grads=True)

        for name, gradient in zip(weights, gradients, strict=True):
            self.parameters[name].grad()[:] = gradient.contiguous().numpy()
            self.parameters[name].data()._fresh_grad = True  # The trainer asks for this mark.
        for name in self.statistics:
            self.parameters[name].data()[:] = copies[0][name].cpu().numpy()
        return loss.detach().numpy()
