"""The three-level cascade of 23 networks in Cai et al., section 2.1 and Table 1."""

from typing import Any

from mxfacelm.geometry.patches import LEVELS, Patch
from mxfacelm.nets.base import Network, Tensor, sequence
from mxfacelm.nets.compat import HybridBlock, nn


class PatchNet(HybridBlock):
    """One network. Takes a grey patch; gives x and y of its points in crop coordinates."""

    def __init__(self, patch: Patch, deep: bool) -> None:
        super().__init__()
        self.rows = patch.rows
        self.mean = nn.GlobalAvgPool2D()
        layers = [nn.Conv2D(20, 4, activation="relu"), nn.MaxPool2D()]
        layers += [nn.Conv2D(40, 3, activation="relu"), nn.MaxPool2D()]
        if deep:
            layers += [nn.Conv2D(60, 3, activation="relu"), nn.MaxPool2D()]
            layers += [nn.Conv2D(80, 2, activation="relu")]
        hidden = nn.Dense(patch.hidden, activation="relu")
        self.body = sequence(*layers, hidden, nn.Dense(2 * len(patch.points)))

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        x = x.slice_axis(axis=2, begin=0, end=self.rows)
        x = F.broadcast_sub(x, self.mean(x))  # zero mean and unit variance: section 3.2.1
        return self.body(F.broadcast_div(x, (self.mean(x * x) + 1e-4).sqrt()))


class Level(Network):
    """One level's networks, side by side. Each channel of the input is one network's patch."""

    outputs = ("points",)

    def __init__(self, level: int) -> None:
        super().__init__()
        self.size = LEVELS[level][0].size
        self.nets = sequence(*(PatchNet(patch, deep=level == 0) for patch in LEVELS[level]))

    def input_shape(self) -> tuple[int, int, int]:
        return self.size, self.size, len(self.nets)

    def hybrid_forward(self, F: Any, x: Tensor) -> Tensor:
        each = [net(x.slice_axis(axis=1, begin=i, end=i + 1)) for i, net in enumerate(self.nets)]
        return F.concat(*each)


class Cascade(Network):
    """The three levels. They run one after another, with new patches cut in between."""

    kind = "cascade"
    size = LEVELS[0][0].size

    def __init__(self) -> None:
        super().__init__()
        self.levels = sequence(*(Level(i) for i in range(len(LEVELS))))

    def graphs(self) -> dict[str, Network]:
        return {f"level{i + 1}": level for i, level in enumerate(self.levels)}

    def hybrid_forward(self, F: Any, *patches: Tensor) -> list[Tensor]:
        return [level(x) for level, x in zip(self.levels, patches, strict=True)]
