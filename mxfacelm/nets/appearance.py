"""The network with which the tracker tells one face from another."""

from typing import Any

from mxfacelm.nets.base import Network, Tensor, conv_norm_relu, sequence
from mxfacelm.nets.compat import nn
from mxfacelm.nets.lite import down_stage, flatten_stage


class AppearanceNet(Network):
    """Takes thumbnails (N, 3, size, size) of faces, and gives their `descriptors` (N, 64).

    Only a descriptor's direction has a meaning.
    """

    kind = "appearance"
    outputs = ("descriptors",)

    def __init__(self, size: int = 32) -> None:
        super().__init__()
        self.size = size
        stem = conv_norm_relu(16, stride=2)
        self.body = sequence(
            stem, down_stage(32, 1), down_stage(64, 1), flatten_stage(192, size // 8)
        )
        self.descriptors = nn.Dense(64)

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return self.descriptors(self.body(x))
