"""The optimizers that a recipe can name."""

from typing import Any

import numpy as np

from mxfacelm.nets.compat import mx
from mxfacelm.training.recipe import Recipe


def muon_step(direction: np.ndarray) -> np.ndarray:
    """Return a kernel's descent direction with its singular values made about equal.

    This is five Newton-Schulz iterations. They run on the small Gram matrix, so that the kernel
    itself is multiplied only twice. The result has the size of one of Adam's steps, which lets one
    learning rate serve both optimizers.
    """
    x = direction.reshape(len(direction), -1)
    tall = x.shape[0] > x.shape[1]
    x = x.T if tall else x
    gram = x @ x.T
    squared_norm = float(gram.trace()) + 1e-20
    gram /= squared_norm
    product = identity = np.eye(len(x), dtype=x.dtype)
    for _ in range(5):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * (gram @ gram)
        product, gram = factor @ product, factor @ gram @ factor
    x = (0.2 * (x.shape[1] / squared_norm) ** 0.5 * product) @ x
    return (x.T if tall else x).reshape(direction.shape)


class Muon(mx.optimizer.Adam):
    """Muon (Jordan et al., 2024) with decoupled weight decay for convolutions that mix channels,
    and Adam for every other parameter.
    """

    def __init__(self, wd: float, **options: Any) -> None:
        super().__init__(**options)
        self.decay = wd

    def update(self, index: int, weight: Any, grad: Any, state: Any) -> None:
        if weight.ndim != 4 or min(weight.shape[:2]) == 1:
            super().update(index, weight, grad, state)
            return
        gradient = grad.asnumpy()
        momentum = self.beta1 * state[0].asnumpy() + gradient
        state[0][:] = momentum
        step = mx.nd.array(muon_step(gradient + self.beta1 * momentum), weight.context)
        mx.nd.sgd_update(weight, step, lr=self._get_lr(index), wd=self.decay, out=weight)


def make_optimizer(recipe: Recipe) -> mx.optimizer.Optimizer:
    """Return the recipe's optimizer."""
    options = {"learning_rate": recipe.learning_rate, "wd": recipe.weight_decay}
    if recipe.optimizer == "sgd":
        return mx.optimizer.SGD(momentum=recipe.momentum, **options)
    adam = {"adam": mx.optimizer.Adam, "muon": Muon}[recipe.optimizer]
    return adam(beta1=recipe.momentum, **options)
