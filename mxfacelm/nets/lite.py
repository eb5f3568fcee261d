"""Our own networks: a small backbone under one hourglass, as Hoang et al. suggest in section V.

They use plain 3×3 convolutions, which MXNet trains and int8 engines run far faster than depthwise.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxfacelm.nets.base import Network, Tensor, conv_norm, conv_norm_relu, sequence
from mxfacelm.nets.compat import HybridBlock, mx, nn

GRID_REACH = 0.62
"""The maps' outermost cells, in crop coordinates: past 0.5, for points outside the crop."""


class Pair(HybridBlock):
    """Two 3×3 convolutions around which the input skips."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = sequence(conv_norm_relu(channels), conv_norm(channels))

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return F.relu(x + self.body(x))


def descent(channels: int, pairs: int) -> HybridBlock:
    """Halve the resolution, then apply `pairs` pairs."""
    return sequence(conv_norm_relu(channels, stride=2), *(Pair(channels) for _ in range(pairs)))


class Ascent(HybridBlock):
    """Double the resolution of the `lower` features, and join them with those that `skip`."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = conv_norm_relu(channels, 1)
        self.merge = conv_norm_relu(channels)

    def hybrid_forward(self, F: Any, lower: Tensor, skip: Tensor) -> Tensor:
        return self.merge(skip + F.UpSampling(self.narrow(lower), scale=2, sample_type="nearest"))


class LiteLandmarks(Network):
    """Takes (N, 3, size, size) crops. Gives `points` (N, 68, 3) in crop coordinates, the logits of
    their `confidence` (N, 68), and the logit of the `score` (N, 1) that the crop holds a face.

    x and y are the expectation under a softmax over each stride-8 map. The rest comes from a
    summary of the whole face, which is also added back at the bottom of the hourglass.
    """

    kind = "points"
    outputs = ("points", "confidence", "score")

    def __init__(
        self,
        size: int = 96,
        widths: Sequence[int] = (16, 32, 64, 96, 128),
        pairs: Sequence[int] = (1, 1, 1, 1),
    ) -> None:
        super().__init__()
        self.size = size
        stem = conv_norm_relu(widths[0], stride=2)
        self.to_8 = sequence(stem, descent(widths[1], pairs[0]), descent(widths[2], pairs[1]))
        self.to_16 = descent(widths[3], pairs[2])
        self.to_32 = descent(widths[4], pairs[3])
        whole = nn.Conv2D(256, size // 32, use_bias=False)  # a dense layer that quantizes
        self.summary = sequence(whole, nn.BatchNorm(), nn.Activation("relu"))
        self.spread = conv_norm(widths[4], 1)
        self.up_16 = Ascent(widths[3])
        self.up_8 = Ascent(widths[2])
        self.maps = nn.Conv2D(68, 1)
        self.depth = nn.Dense(68, weight_initializer=mx.init.Zero())
        self.confidence = nn.Dense(68)
        self.score = nn.Dense(1)
        steps = np.linspace(-GRID_REACH, GRID_REACH, size // 8, dtype=np.float32)
        self.grid = self.params.get_constant("grid", np.reshape(np.meshgrid(steps, steps), (2, -1)))

    def hybrid_forward(self, F: Any, x: Tensor, grid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at_8 = self.to_8(x)
        at_16 = self.to_16(at_8)
        at_32 = self.to_32(at_16)
        summary = self.summary(at_32)
        bottom = F.relu(F.broadcast_add(at_32, self.spread(summary)))
        maps = self.maps(self.up_8(self.up_16(bottom, at_16), at_8))
        chances = F.softmax(maps.reshape((-1, (self.size // 8) ** 2)), axis=-1)
        xy = F.FullyConnected(chances, grid, num_hidden=2, no_bias=True).reshape((-1, 68, 2))
        z = 0.1 * self.depth(summary).reshape((-1, 68, 1))
        return F.concat(xy, z, dim=2), self.confidence(summary), self.score(summary)


class LiteDetector(Network):
    """Takes (N, 3, H, W), both multiples of 32. Gives `cells` (N, 4, H / 8, W / 8): the logit that
    a face is centred near the cell, its offset x and y in face sides, and log(side / 32 px).
    """

    kind = "detector"
    outputs = ("cells",)
    size = 0

    def __init__(self) -> None:
        super().__init__()
        self.to_8 = sequence(conv_norm_relu(16, 5, stride=4), descent(48, 1))
        self.to_16 = descent(64, 1)
        self.to_32 = descent(96, 2)
        self.up_16 = Ascent(64)
        self.up_8 = Ascent(48)
        self.cells = nn.Conv2D(4, 1, bias_initializer=mx.init.Constant(np.array([-4.0, 0, 0, 0])))

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        at_8 = self.to_8(x)
        at_16 = self.to_16(at_8)
        return self.cells(self.up_8(self.up_16(self.to_32(at_16), at_16), at_8))
