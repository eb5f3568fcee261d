"""Our own networks: a small backbone under one hourglass, as Hoang et al. suggest in section V.

They use plain 3×3 convolutions, which MXNet trains and int8 engines run far faster than depthwise
ones.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxfacelm.nets.base import Network, Tensor, conv_norm, conv_norm_relu, sequence
from mxfacelm.nets.compat import HybridBlock, mx, nn

GRID_REACH = 0.62
"""Where the maps' outermost cells lie in crop coordinates. It is more than the crop's 0.5, so that
points can lie outside the crop."""
OFFSET_GAIN = 0.05
"""The crop sides by which an offset of 1 moves a point."""


class BasicBlock(HybridBlock):
    """ResNet's basic block: two 3×3 convolutions around which the input skips."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = sequence(conv_norm_relu(channels), conv_norm(channels))

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return F.relu(x + self.body(x))


def down_stage(channels: int, blocks: int) -> HybridBlock:
    """Return a stage that halves the resolution and then applies this many basic blocks."""
    residual = [BasicBlock(channels) for _ in range(blocks)]
    return sequence(conv_norm_relu(channels, stride=2), *residual)


def flatten_stage(channels: int, side: int) -> HybridBlock:
    """Return a dense layer over a whole feature map. As a convolution, it can be quantized."""
    return sequence(
        nn.Conv2D(channels, side, use_bias=False), nn.BatchNorm(), nn.Activation("relu")
    )


class UpStage(HybridBlock):
    """Doubles the resolution of the `lower` features, and joins them with those that `skip`."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = conv_norm_relu(channels, 1)
        self.merge = conv_norm_relu(channels)

    def hybrid_forward(self, F: Any, lower: Tensor, skip: Tensor) -> Tensor:
        return self.merge(skip + F.UpSampling(self.narrow(lower), scale=2, sample_type="nearest"))


class LiteLandmarks(Network):
    """The network of `lite` and `accurate`. It takes crops (N, 3, size, size), and gives:

    - `points` (N, K, 3), the 3-D points in crop coordinates;
    - `confidence` (N, K), the logit that a point is visible and well placed;
    - `score` (N, 1), the logit that the crop holds an upright face;
    - `points_2d` (N, K, 2), unless that option is off.

    Each x and y is the expectation under a softmax over a stride-8 map. Depth and the score come
    from a summary of the whole face, which is also added back at the bottom of the hourglass.

    `widths` gives the channels at strides 2 to 32. `pairs` gives the number of basic blocks, each
    a pair of convolutions, at strides 4 to 32.
    """

    kind = "points"

    def __init__(
        self,
        size: int = 96,
        widths: Sequence[int] = (16, 32, 64, 96, 128),
        pairs: Sequence[int] = (1, 1, 1, 1),
        num_points: int = 68,
        points_2d: bool = True,
    ) -> None:
        super().__init__()
        self.size, self.num_points = size, num_points
        self.outputs = ("points", "confidence", "score", "points_2d")[: 4 if points_2d else 3]
        stem = conv_norm_relu(widths[0], stride=2)
        self.to_8 = sequence(stem, down_stage(widths[1], pairs[0]), down_stage(widths[2], pairs[1]))
        self.to_16 = down_stage(widths[3], pairs[2])
        self.to_32 = down_stage(widths[4], pairs[3])
        self.summary = flatten_stage(256, size // 32)
        self.spread = conv_norm(widths[4], 1)
        self.up_16 = UpStage(widths[3])
        self.up_8 = UpStage(widths[2])
        self.maps = nn.Conv2D(num_points, 1)
        self.depth = nn.Dense(num_points, weight_initializer=mx.init.Zero())
        self.confidence = nn.Dense(num_points)
        self.score = nn.Dense(1)
        self.head_2d = Head2d(num_points, widths[2], size // 8) if points_2d else None
        steps = np.linspace(-GRID_REACH, GRID_REACH, size // 8, dtype=np.float32)
        self.grid = self.params.get_constant("grid", np.reshape(np.meshgrid(steps, steps), (2, -1)))

    def hybrid_forward(self, F: Any, x: Tensor, grid: Tensor) -> tuple[Tensor, ...]:
        at_8 = self.to_8(x)
        at_16 = self.to_16(at_8)
        at_32 = self.to_32(at_16)
        summary = self.summary(at_32)
        bottom = F.relu(F.broadcast_add(at_32, self.spread(summary)))
        features = self.up_8(self.up_16(bottom, at_16), at_8)

        def expectation(chances: Tensor) -> Tensor:
            xy = F.FullyConnected(chances, grid, num_hidden=2, no_bias=True)
            return xy.reshape((-1, self.num_points, 2))

        xy = expectation(softmax_maps(F, self.maps(features), self.size // 8))
        z = 0.1 * self.depth(summary).reshape((-1, self.num_points, 1))
        confidence, score = self.confidence(summary), self.score(summary)
        if self.head_2d is None:
            return F.concat(xy, z, dim=2), confidence, score
        chances, offsets, offsets_2d, visibility = self.head_2d(features)
        points = F.concat(xy + offsets, z, dim=2)
        return points, confidence + visibility, score, expectation(chances) + offsets_2d

    def inherit(
        self, stored: dict[str, np.ndarray], nearest: Sequence[int] | None
    ) -> dict[str, np.ndarray]:
        """Start a new 2-D head from the 3-D maps, and each new point from its `nearest` old one."""
        stored = dict(stored)
        if self.head_2d is None:
            return {name: array for name, array in stored.items() if "head_2d" not in name}
        if "head_2d.readout" not in stored and "maps.weight" in stored:
            weight, bias = stored["maps.weight"], stored["maps.bias"]
            stored |= {"head_2d.maps.weight": weight, "head_2d.maps.bias": bias}
            stored["head_2d.readout"] = np.zeros((len(weight), Head2d.READINGS, weight.shape[1]))
        if nearest is not None:
            heads = ("maps.", "depth.", "confidence.", "head_2d.")
            stored |= {n: a[list(nearest)] for n, a in stored.items() if n.startswith(heads)}
        return stored


def softmax_maps(F: Any, maps: Tensor, side: int) -> Tensor:
    """Turn maps (N, K, side, side) into one distribution over the cells for each: (N·K, side²)."""
    return F.softmax(maps.reshape((-1, side * side)), axis=-1)


class Head2d(HybridBlock):
    """The maps of the 2-D points, and what can be read from the features where those points lie.

    It takes features (N, C, side, side). It gives the maps as distributions (N·K, side²), small
    offsets (N, K, 2) for the 3-D and for the 2-D points, and a logit of visibility (N, K).
    """

    READINGS = 5

    def __init__(self, num_points: int, channels: int, side: int) -> None:
        super().__init__()
        self.num_points, self.channels, self.side = num_points, channels, side
        self.maps = nn.Conv2D(num_points, 1)
        shape = (num_points, self.READINGS, channels)
        self.readout = self.params.get("readout", shape=shape, init=mx.init.Zero())

    def hybrid_forward(self, F: Any, features: Tensor, readout: Tensor) -> tuple[Tensor, ...]:
        points, channels, cells = self.num_points, self.channels, self.side**2
        chances = softmax_maps(F, self.maps(features), self.side)
        by_cell = features.transpose((0, 2, 3, 1)).reshape((-1, cells, channels))
        local = F.linalg_gemm2(chances.reshape((-1, points, cells)), by_cell)
        products = F.broadcast_mul(
            local.reshape((-1, points, 1, channels)), readout.reshape((1, points, -1, channels))
        )
        readings = products.sum(axis=3)
        offsets, offsets_2d = (OFFSET_GAIN * readings.slice_axis(2, i, i + 2) for i in (0, 2))
        return chances, offsets, offsets_2d, readings.slice_axis(2, 4, 5).reshape((-1, points))


class EyeNet(Network):
    """Takes crops (N, 3, size, size) of right eyes, or of mirrored left ones.

    It gives `points` (N, 7, 2) in crop coordinates: those numbered 36 to 41, and then the pupil.
    """

    kind = "eyes"
    outputs = ("points",)

    def __init__(self, size: int = 40) -> None:
        super().__init__()
        self.size = size
        stem = conv_norm_relu(16, stride=2)
        self.body = sequence(
            stem, down_stage(32, 1), down_stage(48, 1), flatten_stage(160, size // 8)
        )
        self.points = nn.Dense(14, weight_initializer=mx.init.Zero())

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return (OFFSET_GAIN * self.points(self.body(x))).reshape((-1, 7, 2))


class LiteDetector(Network):
    """The default face detector. It takes pictures (N, 3, H, W), with H and W multiples of 32.

    It gives `cells` (N, 6, H / 8, W / 8). Each holds the logit that a face is centred near the
    cell, the x and y from the cell to that centre in sides of the face's ROI, the logarithm of
    that side over 32 pixels and, unless `roll` is off, the cosine and sine of the ROI's angle.

    `widths` gives the channels at strides 4 to 32.
    """

    kind = "detector"
    outputs = ("cells",)
    size = 0

    def __init__(self, widths: Sequence[int] = (16, 48, 64, 96), roll: bool = True) -> None:
        super().__init__()
        self.channels = 6 if roll else 4
        self.to_8 = sequence(conv_norm_relu(widths[0], 5, stride=4), down_stage(widths[1], 1))
        self.to_16 = down_stage(widths[2], 1)
        self.to_32 = down_stage(widths[3], 2)
        self.up_16 = UpStage(widths[2])
        self.up_8 = UpStage(widths[1])
        no_face = mx.init.Constant(np.pad([-4.0], (0, self.channels - 1)))
        self.cells = nn.Conv2D(self.channels, 1, bias_initializer=no_face)

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        at_8 = self.to_8(x)
        at_16 = self.to_16(at_8)
        return self.cells(self.up_8(self.up_16(self.to_32(at_16), at_16), at_8))
