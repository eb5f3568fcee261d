"""The optimizers that a recipe can name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mxfacelm.nets.compat import mx
from mxfacelm.training.recipe import Recipe

EYE = partial(np.eye, dtype=np.float32)


def mixes_channels(shape: Sequence[int]) -> bool:
    """Return whether a parameter of this shape is a kernel with several inputs and outputs."""
    return len(shape) == 4 and min(shape[:2]) > 1


def muon_step(directions: Any, eye: Callable[[int], Any] = EYE) -> Any:
    """Return descent directions (N, ...) of N kernels with their singular values made about equal.

    This is five Newton-Schulz iterations. They run on the small Gram matrix, so that the kernel
    itself is multiplied only twice. The result has the size of one of Adam's steps, which lets one
    learning rate serve both optimizers. With PyTorch's `eye`, it works on PyTorch's tensors.
    """
    x = directions.reshape(*directions.shape[:2], -1)
    tall = x.shape[1] > x.shape[2]
    x = x.mT if tall else x
    gram, identity = x @ x.mT, eye(x.shape[1])
    squared_norm = (gram * identity).sum((1, 2))[:, None, None] + 1e-20
    gram, product = gram / squared_norm, identity
    for _ in range(5):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * (gram @ gram)
        product, gram = factor @ product, factor @ gram @ factor
    x = (0.2 * (x.shape[2] / squared_norm) ** 0.5 * product) @ x
    return (x.mT if tall else x).reshape(directions.shape)


class Muon(mx.optimizer.Adam):
    """Muon (Jordan et al., 2024) with decoupled weight decay for convolutions that mix channels,
    and Adam for every other parameter.
    """

    def __init__(self, wd: float, **options: Any) -> None:
        super().__init__(**options)
        self.decay = wd

    def update(self, index: int, weight: Any, grad: Any, state: Any) -> None:
        if not mixes_channels(weight.shape):
            super().update(index, weight, grad, state)
            return
        gradient = grad.asnumpy()
        momentum = self.beta1 * state[0].asnumpy() + gradient
        state[0][:] = momentum
        step = mx.nd.array(muon_step((gradient + self.beta1 * momentum)[None])[0], weight.context)
        mx.nd.sgd_update(weight, step, lr=self._get_lr(index), wd=self.decay, out=weight)


def make_optimizer(recipe: Recipe) -> mx.optimizer.Optimizer:
    """Return the recipe's optimizer."""
    options = {"learning_rate": recipe.learning_rate, "wd": recipe.weight_decay}
    if recipe.optimizer == "sgd":
        return mx.optimizer.SGD(momentum=recipe.momentum, **options)
    adam = {"adam": mx.optimizer.Adam, "muon": Muon}[recipe.optimizer]
    return adam(beta1=recipe.momentum, **options)
