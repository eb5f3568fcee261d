"""Evaluates an MXNet symbol in PyTorch, in training mode."""

from ast import literal_eval
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

Tensor = Any


def convolve(a: dict[str, Any], x: Tensor, weight: Tensor, bias: Tensor = None) -> Tensor:
    """In bfloat16, but for the output layers: those with a bias."""
    kind = torch.bfloat16 if bias is None and x.is_cuda else torch.float32
    x = x.to(kind, memory_format=torch.channels_last)
    return functional.conv2d(x, weight.to(kind), bias, a["stride"], a["pad"])


def reduce(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, x: function(x, a["axis"], keepdim=a.get("keepdims", False))


ACTIVATIONS = {"relu": torch.relu, "softrelu": functional.softplus}

OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Convolution": convolve,
    "Deconvolution": lambda a, x, w: functional.conv_transpose2d(
        x, w.to(x.dtype), None, a["stride"], a["pad"], groups=a["num_group"]
    ),
    "BatchNorm": lambda a, x, gamma, beta, mean, variance: functional.batch_norm(
        x, mean, variance, gamma, beta, True, 1 - a["momentum"], a["eps"]
    ),
    "FullyConnected": lambda a, x, *weights: functional.linear(
        (x.flatten(1) if a.get("flatten", True) else x).float(), *weights
    ),
    "Activation": lambda a, x: ACTIVATIONS[a["act_type"]](x),
    "Pooling": lambda a, x: functional.max_pool2d(x, a["kernel"], a["stride"], a["pad"]),
    "UpSampling": lambda a, x: functional.interpolate(x, scale_factor=a["scale"]),
    "Concat": lambda a, *xs: torch.cat(xs, a.get("dim", 1)),
    "Reshape": lambda a, x: x.reshape([n or x.shape[i] for i, n in enumerate(a["shape"])]),
    "SliceChannel": lambda a, x: x.chunk(a["num_outputs"], a["axis"]),
    "slice_axis": lambda a, x: x.narrow(a["axis"], a["begin"], a["end"] - a["begin"]),
    "transpose": lambda a, x: x.permute(a["axes"]),
    "Cast": lambda a, x: x.float(),
    "BlockGrad": lambda a, x: x.detach(),
    "softmax": lambda a, x: x.softmax(a["axis"]),
    "clip": lambda a, x: x.clamp(a["a_min"], a["a_max"]),
    "batch_dot": lambda a, x, y: (x.mT if a.get("transpose_a") else x) @ y,
    "sum": reduce(torch.sum),
    "mean": reduce(torch.mean),
    "_arange": lambda a: torch.arange(a["start"], dtype=torch.float32),
    "_plus_scalar": lambda a, x: x + a["scalar"],
    "_minus_scalar": lambda a, x: x - a["scalar"],
    "_rminus_scalar": lambda a, x: a["scalar"] - x,
    "_mul_scalar": lambda a, x: x * a["scalar"],
    "_div_scalar": lambda a, x: x / a["scalar"],
    "_greater_scalar": lambda a, x: (x > a["scalar"]).float(),
}


def operator(name: str) -> Callable[..., Tensor]:
    """One of `OPERATORS`, or an element-wise function that PyTorch has by the same name."""
    plain = name.removeprefix("elemwise_").removeprefix("broadcast_")
    return OPERATORS.get(name) or (lambda a, *xs: getattr(torch, plain)(*xs))


def evaluate(nodes: list[dict[str, Any]], variables: dict[str, Tensor]) -> Tensor:
    """The value of the last node."""
    values: list[tuple[Tensor, ...]] = []
    for node in nodes:
        if node["op"] == "null":
            value = variables[node["name"]]
        else:
            attributes = {
                key: text if text[0].islower() or text == "NCHW" else literal_eval(text)
                for key, text in node.get("attrs", {}).items()
            }
            value = operator(node["op"])(attributes, *(values[i][k] for i, k, _ in node["inputs"]))
        values.append(value if isinstance(value, tuple) else (value,))
    return values[-1][0]
