"""MXNet's operators, written in PyTorch.

Each takes its inputs as tensors and its attributes as keyword arguments, under MXNet's names.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as nn


def convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, stride: Any, pad: Any, **more: Any
) -> Tensor:
    return nn.conv2d(x, weight, bias, stride, pad, more["dilate"], more["num_group"])


def deconvolution(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, stride: Any, pad: Any, **more: Any
) -> Tensor:
    return nn.conv_transpose2d(x, weight, bias, stride, pad, more["adj"], more["num_group"])


def batch_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor, **settings: Any
) -> Tensor:
    """Normalize `x`, and update the running `mean` and `variance` in place as MXNet does."""
    scale = torch.ones_like(gamma) if settings["fix_gamma"] else gamma
    if settings["use_global_stats"]:
        return nn.batch_norm(x, mean, variance, scale, beta, False, 0.0, settings["eps"])
    new_mean, unbiased = torch.zeros_like(mean), torch.zeros_like(variance)
    result = nn.batch_norm(x, new_mean, unbiased, scale, beta, True, 1.0, settings["eps"])
    mean.lerp_(new_mean, 1 - settings["momentum"])
    variance.lerp_(unbiased * (1 - x.shape[1] / x.numel()), 1 - settings["momentum"])
    return result


def pooling(x: Tensor, *, pool_type: str, global_pool: bool, **window: Any) -> Tensor:
    if global_pool:
        return {"avg": torch.mean, "max": torch.amax}[pool_type](x, (2, 3), keepdim=True)  # type: ignore[operator]
    pool = {"avg": nn.avg_pool2d, "max": nn.max_pool2d}[pool_type]
    return pool(x, window["kernel"], window["stride"], window["pad"])  # type: ignore[operator]


def fully_connected(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, flatten: bool = True, **_: Any
) -> Tensor:
    return nn.linear(x.flatten(1) if flatten else x, weight, bias)


def batch_dot(a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def reshape(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Reshape `x`. As in MXNet, a 0 keeps the length that the axis has."""
    return x.reshape([length or x.shape[axis] for axis, length in enumerate(shape)])


def slice_axis(x: Tensor, axis: int, begin: int, end: int | None) -> Tensor:
    return x[(slice(None),) * axis + (slice(begin, end),)]


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "softrelu": nn.softplus,
    "tanh": torch.tanh,
}

LAYERS: dict[str, Callable[..., Any]] = {
    "Convolution": convolution,
    "Deconvolution": deconvolution,
    "BatchNorm": batch_norm,
    "Pooling": pooling,
    "UpSampling": lambda x, scale, **_: nn.interpolate(x, scale_factor=scale),
    "Activation": lambda x, act_type: ACTIVATIONS[act_type](x),
    "Concat": lambda *parts, dim=1, num_args: torch.cat(parts, dim),
    "relu": torch.relu,
    "elemwise_add": operator.add,
    "broadcast_add": operator.add,
}
"""The operators inside networks. They may compute in bfloat16."""

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "FullyConnected": fully_connected,
    "Reshape": reshape,
    "Flatten": lambda x: x.flatten(1),
    "transpose": lambda x, axes: x.permute(axes),
    "slice_axis": slice_axis,
    "SliceChannel": lambda x, num_outputs, axis=1: x.chunk(num_outputs, axis),
    "Cast": lambda x, dtype: x.to(getattr(torch, dtype)),
    "BlockGrad": torch.detach,
    "_arange": lambda start, **_: torch.arange(start, dtype=torch.float32),
    "batch_dot": batch_dot,
    "_linalg_gemm2": batch_dot,
    "softmax": lambda x, axis=-1: x.softmax(axis),
    "sum": lambda x, axis, keepdims=False: x.sum(axis, keepdims),
    "mean": lambda x, axis, keepdims=False: x.mean(axis, keepdims),
    "clip": lambda x, a_min, a_max: x.clip(a_min, a_max),
    **{name: getattr(torch, name) for name in ("abs", "exp", "log", "sigmoid", "sqrt", "square")},
    **dict.fromkeys(["elemwise_sub", "broadcast_sub"], operator.sub),
    **dict.fromkeys(["elemwise_mul", "broadcast_mul"], operator.mul),
    **dict.fromkeys(["elemwise_div", "broadcast_div"], operator.truediv),
    "_plus_scalar": lambda x, scalar, **_: x + scalar,
    "_minus_scalar": lambda x, scalar, **_: x - scalar,
    "_rminus_scalar": lambda x, scalar, **_: scalar - x,
    "_mul_scalar": lambda x, scalar, **_: x * scalar,
    "_div_scalar": lambda x, scalar, **_: x / scalar,
}
"""The operators of heads and losses. They always compute in float32."""
