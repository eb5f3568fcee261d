"""The facial-landmark detector of Hoang, Huang and Jo (IEEE TII 2021), section III."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network, Tensor, conv_norm, conv_norm_relu, sequence
from mxfacelm.nets.blocks import BLOCKS, unit
from mxfacelm.nets.compat import HybridBlock, mx, nn
from mxfacelm.nets.growing import grown

BottleneckV2 = mx.gluon.model_zoo.vision.BottleneckV2

MAPS = 69
"""One score map for each point, and one for the background."""

Maker = Callable[..., HybridBlock]


def resnet50(width: int = 64) -> tuple[HybridBlock, HybridBlock]:
    """Pre-activation ResNet-50 in two parts: the image to C2 (stride 4), and C2 to C3 (8)."""

    def stage(blocks: int, channels: int, stride: int) -> HybridBlock:
        rest = [BottleneckV2(channels, 1) for _ in range(blocks - 1)]
        return sequence(BottleneckV2(channels, stride, downsample=True), *rest)

    # On the CPU, MXNet updates a batch norm's statistics in its backward pass. The shift therefore
    # gets a gradient, though it stays at 0.
    input_norm = nn.BatchNorm(scale=False)
    input_norm.beta.lr_mult = 0
    stem = sequence(input_norm, conv_norm_relu(width, 7, 2), nn.MaxPool2D(3, 2, 1))
    return sequence(stem, stage(3, 4 * width, 1)), stage(4, 8 * width, 2)


def plain() -> tuple[HybridBlock, HybridBlock]:
    """Five convolutions in the place of ResNet-50, for training on a CPU."""
    return (
        sequence(conv_norm_relu(16, stride=2), conv_norm_relu(32, stride=2), conv_norm_relu(32)),
        sequence(conv_norm_relu(64, stride=2), conv_norm(64)),
    )


BACKBONES: dict[str, Callable[[], tuple[HybridBlock, HybridBlock]]] = {
    "resnet50": resnet50,
    "thin-resnet50": partial(resnet50, 16),
    "plain": plain,
}


def projection(channels: int, start: float = 0.0) -> HybridBlock:
    """ReLU and a 1×1 convolution, whose bias begins at `start`."""
    conv = nn.Conv2D(channels, 1, bias_initializer=mx.init.Constant(start))
    return sequence(nn.Activation("relu"), conv)


class Skip(HybridBlock):
    """α·x + branch(x), with a learned α that starts at 1."""

    def __init__(self, branch: HybridBlock) -> None:
        super().__init__()
        self.branch = branch
        self.alpha = self.params.get("alpha", shape=(1, 1, 1, 1), init=mx.init.One())

    def hybrid_forward(self, F: Any, x: Tensor, alpha: Tensor) -> Tensor:
        return F.broadcast_mul(x, alpha) + self.branch(x)


class Bottom(HybridBlock):
    """The hourglass at its lowest resolution."""

    def __init__(self, channels: int, block: Maker) -> None:
        super().__init__()
        self.main = sequence(block(), block(), block())
        self.skip = Skip(unit(1, channels))

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return self.main(x) + self.skip(x)


class Hourglass(HybridBlock):
    """Fig. 3(a), the modified hourglass: one level, around the levels below it."""

    def __init__(self, levels: int, channels: int, block: Maker, branch: Maker) -> None:
        super().__init__()
        self.down = block()
        self.pool = nn.MaxPool2D(2)
        self.below = (
            Hourglass(levels - 1, channels, block, branch)
            if levels > 1
            else Bottom(channels, block)
        )
        self.up = block()
        self.skip = Skip(branch())
        self.merge = block()

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        d = self.down(x)
        u = F.UpSampling(self.below(self.pool(d)), scale=2, sample_type="nearest")
        return self.merge(self.up(u) + self.skip(d))


class Stage(HybridBlock):
    """One hourglass of Fig. 2. Gives its stride-8 score maps, and features for the next."""

    def __init__(self, hourglass: Hourglass, channels: int, block: Maker, start: float) -> None:
        super().__init__()
        self.enter = unit(1, channels)
        self.hourglass = hourglass
        self.skip = Skip(unit(1, channels))
        self.merge = block(bias=True)
        self.to_maps = sequence(projection(channels), projection(MAPS, start))
        self.from_maps = unit(1, channels)
        self.leave = unit(1, channels)

    def hybrid_forward(self, F: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.enter(x)
        features = self.merge(self.hourglass(x) + self.skip(x))
        maps = self.to_maps(features)
        return maps, self.from_maps(maps) + self.leave(features)


class StackedHourglass(Network):
    """Fig. 2: a backbone, hourglasses at stride 8, and a lateral connection to stride 4.

    Takes (N, 3, size, size) and gives (N, 69, size / 4, size / 4) score maps: logits, if trained
    with the sigmoid loss. The defaults are the paper's text. With `dense_branches` the hourglasses'
    branches are whole blocks, as in the graph that the authors released. `map_bias` is where the
    maps start, and `map_gain` scales the final ones: both are for short schedules at high rates.
    """

    kind = "maps"
    outputs = ("maps",)

    def __init__(
        self,
        size: int = 256,
        block: str = "residual-dense",
        dense_branches: bool = False,
        backbone: str = "resnet50",
        stacks: int = 4,
        levels: int = 4,
        channels: int = 256,
        inner: int = 64,
        map_bias: float = 0.0,
        map_gain: float = 1.0,
    ) -> None:
        super().__init__()
        if size % (8 << levels):
            raise Error(f"hourglasses of {levels} levels need a multiple of {8 << levels} px")
        self.size, self.map_gain = size, map_gain
        make = partial(BLOCKS[block], channels, inner)
        branch = make if dense_branches else partial(unit, 1, channels)
        self.to_c2, self.to_c3 = BACKBONES[backbone]()
        hourglasses = [Hourglass(levels, channels, make, branch) for _ in range(stacks)]
        self.stages = sequence(*(Stage(each, channels, make, map_bias) for each in hourglasses))
        bilinear = nn.Conv2DTranspose(
            channels, 4, 2, 1, groups=channels, in_channels=channels, use_bias=False,
            weight_initializer=mx.init.Bilinear(),
        )  # fmt: skip
        self.upsample = sequence(bilinear, projection(channels))
        self.lateral = projection(channels)
        self.head = sequence(make(), unit(1, channels, bias=True), projection(MAPS, map_bias))

    def grown(self, stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        own = self._collect_params_with_prefix()
        return grown(stored, {name: each.list_data()[0].asnumpy() for name, each in own.items()})

    def all_maps(self, F: Any, x: Tensor) -> list[Tensor]:
        """Each stage's score maps, then the final ones."""
        c2 = self.to_c2(x)
        x = c3 = self.to_c3(c2)
        every = []
        for stage in self.stages:
            maps, features = stage(x)
            every.append(maps)
            x = F.concat(c3, features)
        final = self.head(self.upsample(features) + self.lateral(c2))
        return [*every, final if self.map_gain == 1 else self.map_gain * final]

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        return self.all_maps(F, x)[-1]
