"""ImageNet weights for the two ResNet-50 backbones, from a file that the user names.

The backbones are different networks, and neither takes the other's weights:

- Faster R-CNN's is ResNet-50 v1b. It takes torchvision's or timm's `resnet50` as .safetensors, or
  GluonCV's `resnet50_v1b` as .params.
- The landmark network's is the pre-activation v2. It takes Gluon's `resnet50_v2` as .params.
"""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network, standardize
from mxfacelm.nets.compat import Block, mx, nn

MEAN = 255 * np.array([0.485, 0.456, 0.406])
DEVIATION = 255 * np.array([0.229, 0.224, 0.225])
"""The mean and deviation by which ImageNet models standardize RGB."""

type Arrays = dict[str, np.ndarray]


def load_backbone(net: Network, path: Path) -> None:
    """Load the weights into an initialized network, and freeze the layers that stay fixed."""
    arrays = _read(path)
    try:
        if net.kind == "faster-rcnn":
            _load_v1b(net, arrays)
        elif net.kind == "maps":
            _load_v2(net, arrays)
        else:
            raise Error("only the paper's networks and Faster R-CNN have an ImageNet backbone")
    except (KeyError, IndexError, ValueError, AssertionError) as error:
        layout = "v1b" if net.kind == "faster-rcnn" else "v2 (pre-activation)"
        raise Error(
            f"{path}: the network and these weights must both be ResNet-50 {layout}"
        ) from error


def fix_statistics(block: Block) -> None:
    """Make a batch norm use its stored statistics in training too. Pass this to `Block.apply`."""
    if isinstance(block, nn.BatchNorm):
        block._kwargs["use_global_stats"] = True


def _read(path: Path) -> Arrays:
    if not path.is_file():
        raise Error(f"{path}: no such file")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        return {name: array.asnumpy() for name, array in mx.nd.load(str(path)).items()}
    except (SafetensorError, mx.MXNetError, AttributeError, TypeError) as error:
        raise Error(f"{path}: not a readable .safetensors or .params file") from error


def _input_change() -> tuple[np.ndarray, np.ndarray]:
    """Return the gain and offset (3,) that turn our standardized input into ImageNet's."""
    black, white = standardize(np.array([0, 255]).reshape(2, 1, 1, 1)).ravel()
    gain = 255 / (white - black) / DEVIATION
    return gain, -MEAN / DEVIATION - gain * black


def _fill(parts: dict[str, Block], arrays: Arrays) -> None:
    """Load each part from the arrays under its name, and fix its batch norms' statistics."""
    for prefix, part in parts.items():
        part.apply(fix_statistics)
        for name, parameter in part._collect_params_with_prefix(prefix).items():
            in_torch = name.replace(".gamma", ".weight").replace(".beta", ".bias")
            parameter.set_data(mx.nd.array(arrays[name if name in arrays else in_torch]))


def _load_v1b(net: Network, arrays: Arrays) -> None:
    """As in GluonCV's Faster R-CNN, the stem, the first stage and every batch norm are frozen."""
    gain, offset = _input_change()
    kernels = arrays["conv1.weight"]
    arrays["conv1.weight"] = kernels * gain[:, None, None]
    arrays["bn1.running_mean"] = arrays["bn1.running_mean"] - kernels.sum((2, 3)) @ offset
    names = ["conv1", "bn1", "relu", "maxpool", "layer1", "layer2", "layer3"]
    parts = dict(zip(names, net.rcnn.features, strict=True), layer4=net.rcnn.top_features[0])
    _fill(parts, arrays)
    for name, part in parts.items():
        frozen = None if name in ("conv1", "layer1") else ".*(gamma|beta)$"
        part.collect_params(frozen).setattr("grad_req", "null")


def _load_v2(net: Network, arrays: Arrays) -> None:
    """As in the authors' graph, the backbone learns at a quarter of the rate."""
    gain, offset = _input_change()
    arrays["features.0.running_mean"] = (arrays["features.0.running_mean"] - offset) / gain
    arrays["features.0.running_var"] = arrays["features.0.running_var"] / gain**2
    (input_norm, ((conv, norm), _), _), stage = net.to_c2
    blocks = {0: input_norm, 1: conv, 2: norm, 5: stage, 6: net.to_c3}
    _fill({f"features.{i}": block for i, block in blocks.items()}, arrays)
    for block in blocks.values():
        for parameter in block.collect_params().values():
            parameter.lr_mult *= 0.25
