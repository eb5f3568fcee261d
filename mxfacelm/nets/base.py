"""What every network tells the training loop, the exporter and the runtime about itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxfacelm.nets.compat import HybridBlock, nn

type Tensor = Any
"""An NDArray, or a Symbol once the block is hybridized."""


class Network(HybridBlock):
    """A network whose input is a batch (N, C, H, W) that `standardize` has made."""

    kind: str
    """This chooses the task that trains the network, and the decoder that reads its outputs."""
    outputs: tuple[str, ...]
    """The names of its outputs, in order."""
    size: int
    """The side of its input in pixels, or 0 if any size will do."""
    has_onnx = True
    """Whether it can be exported to ONNX. If not, it runs on MXNet."""

    def graphs(self) -> dict[str, Network]:
        """Return the parts that run as graphs of their own, by name."""
        return {"model": self}

    def all_maps(self, F: Any, x: Tensor) -> list[Tensor]:
        """For a network of score maps, return any inner stages' maps and then the final ones."""
        return [self(x)]

    def input_shape(self) -> tuple[int, int, int]:
        """Return the height, width and channels of one input image."""
        return self.size or 128, self.size or 128, 3

    def inherit(
        self, stored: dict[str, np.ndarray], nearest: Sequence[int] | None
    ) -> dict[str, np.ndarray]:
        """Return another model's `stored` parameters, arranged as this network's first ones.

        If the two differ in their points, `nearest` gives the old point for each new one.
        """
        return stored

    def grown(self, stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return a smaller network's `stored` parameters, under the names that they have here."""
        return stored


def standardize(images: Tensor) -> Tensor:
    """Turn uint8 images (N, H, W, C) into the input (N, C, H, W) of a `Network`."""
    return (images.astype("float32").transpose((0, 3, 1, 2)) - 128) / 64


def sequence(*blocks: HybridBlock) -> nn.HybridSequential:
    """Return one block that applies these blocks in turn."""
    chain = nn.HybridSequential()
    chain.add(*blocks)
    return chain


def conv_norm(channels: int, kernel: int = 3, stride: int = 1, bias: bool = False) -> HybridBlock:
    """Return a padded convolution followed by batch norm."""
    return sequence(nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=bias), nn.BatchNorm())


def conv_norm_relu(channels: int, kernel: int = 3, stride: int = 1) -> HybridBlock:
    """Return a padded convolution followed by batch norm and ReLU."""
    return sequence(conv_norm(channels, kernel, stride), nn.Activation("relu"))
