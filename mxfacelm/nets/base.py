"""What every network tells the training loop, the exporter and the runtime about itself."""

from typing import Any

from mxfacelm.nets.compat import HybridBlock, nn

Tensor = Any
"""An NDArray, or a Symbol once the block is hybridized."""


class Network(HybridBlock):
    """A network whose input is a standardized NCHW batch."""

    kind: str
    """Which decoder reads its outputs: points, maps, cascade, detector or faster-rcnn."""
    outputs: tuple[str, ...]
    """The names of its outputs, in order."""
    size: int
    """The side of its input in pixels; 0 if any size will do."""
    has_onnx = True
    """Whether it exports to ONNX. If not, it runs on MXNet."""

    def graphs(self) -> dict[str, Network]:
        """The parts that run as graphs of their own."""
        return {"model": self}

    def input_shape(self) -> tuple[int, int, int]:
        """Height, width and channels of one input image."""
        return self.size or 128, self.size or 128, 3


def standardize(images: Tensor) -> Tensor:
    """NHWC uint8 images to the NCHW input of a `Network`."""
    return (images.astype("float32").transpose((0, 3, 1, 2)) - 128) / 64


def sequence(*blocks: HybridBlock) -> nn.HybridSequential:
    """The blocks, one after another."""
    chain = nn.HybridSequential()
    chain.add(*blocks)
    return chain


def conv_norm(channels: int, kernel: int = 3, stride: int = 1, bias: bool = False) -> HybridBlock:
    """A padded convolution, then batch norm."""
    return sequence(nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=bias), nn.BatchNorm())


def conv_norm_relu(channels: int, kernel: int = 3, stride: int = 1) -> HybridBlock:
    """A padded convolution, batch norm and ReLU."""
    return sequence(conv_norm(channels, kernel, stride), nn.Activation("relu"))
