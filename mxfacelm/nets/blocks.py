"""The convolution blocks of Hoang et al., Fig. 3(b) to (d). They are interchangeable.

Each keeps the shape of its input. Only the residual-dense block has a free `inner` width.
"""

from typing import Any

from mxfacelm.nets.base import Tensor, conv_norm, sequence
from mxfacelm.nets.compat import HybridBlock, nn


def unit(kernel: int, channels: int, bias: bool = False) -> HybridBlock:
    """ReLU, convolution, batch norm: what every block is made of."""
    return sequence(nn.Activation("relu"), conv_norm(channels, kernel, bias=bias))


class Residual(HybridBlock):
    """Fig. 3(b), eq. 2: a bottleneck around which the input skips."""

    def __init__(self, channels: int, inner: int, bias: bool = False) -> None:
        super().__init__()
        half = channels // 2
        self.body = sequence(unit(1, half, bias), unit(3, half, bias), unit(1, channels, bias))

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return x + self.body(x)


class ResidualDense(HybridBlock):
    """Fig. 3(c), eq. 4: a dense block around which the input skips."""

    def __init__(self, channels: int, inner: int, bias: bool = False) -> None:
        super().__init__()
        self.first = sequence(unit(1, inner, bias), unit(3, inner, bias))
        self.second = sequence(unit(1, inner, bias), unit(3, inner // 2, bias))
        self.third = sequence(unit(1, inner, bias), unit(3, inner // 2, bias))
        self.merge = unit(1, channels, bias)

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        a = self.first(x)
        ab = F.concat(a, self.second(a))
        return x + self.merge(F.concat(ab, self.third(ab)))


class Binarized(HybridBlock):
    """Fig. 3(d): Bulat and Tzimiropoulos's hierarchical block, with real-valued weights."""

    def __init__(self, channels: int, inner: int, bias: bool = False) -> None:
        super().__init__()
        self.first = unit(3, channels // 2, bias)
        self.second = unit(3, channels // 4, bias)
        self.third = unit(3, channels // 4, bias)

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        a = self.first(x)
        b = self.second(a)
        return x + F.concat(a, b, self.third(b))


BLOCKS = {"residual-dense": ResidualDense, "residual": Residual, "binarized": Binarized}
