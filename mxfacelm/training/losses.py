"""What the tasks' losses share. Each task's own loss is in its file under `tasks/`."""

from typing import Any

from mxfacelm.nets.base import Network, Tensor
from mxfacelm.nets.compat import HybridBlock


class Objective(HybridBlock):
    """A network and its loss, as one graph.

    It takes a batch of the arrays that its task's sampler makes, and returns each example's loss.
    """

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net


def cross_entropy(F: Any, logits: Tensor, targets: Tensor) -> Tensor:
    """Return -(p·log p̂ + (1 - p)·log(1 - p̂)) for p̂ = sigmoid(logits), element by element."""
    return F.Activation(logits, act_type="softrelu") - logits * targets


def length(vectors: Tensor, axis: int) -> Tensor:
    """Return the Euclidean norm along an axis. Unlike the exact norm, it has a gradient at 0."""
    return (vectors.square().sum(axis=axis) + 1e-9).sqrt()
